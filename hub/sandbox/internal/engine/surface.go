package engine

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"speedwave/hub/fault"
	"speedwave/hub/sandbox/internal/wire"
)

// surface is the hub's objects. It outlives scripts, and holds nothing of theirs.
type surface struct {
	names   []string
	objects map[string]*object
}

type object struct {
	wire.Object
	callable map[string]bool // built on first use
}

func newSurface(list []wire.Object) *surface {
	s := &surface{objects: make(map[string]*object, len(list))}
	for _, entry := range list {
		s.names = append(s.names, entry.Name)
		s.objects[entry.Name] = &object{Object: entry}
	}
	return s
}

func (s *surface) has(name string) bool { return s.objects[name] != nil }

func (o *object) has(method string) bool {
	if o.callable == nil {
		o.callable = map[string]bool{}
		for _, name := range slices.Concat(o.Methods, o.Aliases) {
			o.callable[name] = true
		}
	}
	return o.callable[method]
}

func (o *object) unknownMethod(name string) *fault.Error {
	failure := fault.New(fault.UnknownMethod, "%s has no method %s.", o.Name, name)
	failure.Methods = o.Methods
	meant := nearest(name, o.Methods)
	if rest, ok := strings.CutPrefix(fold(name), fold(o.Name)); ok && meant == "" {
		meant = nearest(rest, o.Methods)
	}
	if meant == "" {
		meant = containing(name, o.Methods)
	}
	if meant == "" {
		failure.Message += " Use one of its methods, or search_tools."
		return failure
	}
	return suggest(failure, o.Name+"."+meant)
}

// unknownMember explains issues.list, which may mean issuesList or listIssues.
func (o *object) unknownMember(name, member string) *fault.Error {
	for _, joined := range [...]string{name + member, member + name} {
		if meant := nearest(joined, o.Methods); meant != "" {
			failure := fault.New(fault.UnknownMethod, "%s has no method %s.%s.", o.Name, name, member)
			failure.Methods = o.Methods
			return suggest(failure, o.Name+"."+meant)
		}
	}
	return o.unknownMethod(name)
}

// unknownGlobal explains a name that looks like an object or a method, or
// returns nil. isReceiver says that the script calls methods on it.
func (s *surface) unknownGlobal(name string, isReceiver bool) *fault.Error {
	failure := fault.New(fault.UnknownMethod, "%s is not defined.", name)
	folded := fold(name)

	var joined *object // service_method; the longest service wins
	for _, candidate := range s.names {
		o := s.objects[candidate]
		rest, ok := strings.CutPrefix(strings.TrimPrefix(folded, "mcp"), fold(o.Name))
		if !ok {
			rest, ok = strings.CutPrefix(folded, fold(o.Name))
		}
		if !ok || joined != nil && len(joined.Name) > len(o.Name) {
			continue
		}
		if rest == "" {
			failure.Methods = o.Methods
			return suggest(failure, o.Name)
		}
		if meant := nearest(rest, o.Methods); meant != "" {
			joined, failure.Suggestion = o, o.Name+"."+meant
		} else if strings.HasPrefix(name, o.Name+"_") {
			joined, failure.Suggestion = o, ""
		}
	}
	if joined != nil {
		failure.Methods = joined.Methods
		if failure.Suggestion == "" {
			failure.Message += " Call a method on its service, as in " + joined.Name + ".methodName({…})."
			return failure
		}
		return suggest(failure, failure.Suggestion)
	}

	if !isReceiver {
		for _, candidate := range s.names { // a method without its service
			o := s.objects[candidate]
			if at := slices.IndexFunc(o.Methods, func(method string) bool { return fold(method) == folded }); at >= 0 {
				failure.Methods = o.Methods
				return suggest(failure, o.Name+"."+o.Methods[at])
			}
		}
		return nil
	}
	if meant := nearest(name, s.names); meant != "" {
		failure.Methods = s.objects[meant].Methods
		return suggest(failure, meant)
	}
	return nil
}

func suggest(failure *fault.Error, meant string) *fault.Error {
	failure.Suggestion = meant
	failure.Message += " Did you mean " + meant + "?"
	return failure
}

// fold drops what differs between camelCase, snake_case and kebab-case.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// nearest returns the candidate that name is a slip for, or "".
func nearest(name string, candidates []string) string {
	const longestName = 200
	if name = fold(name); len(name) > longestName {
		return ""
	}
	best, bestDistance := "", min(3, (len(name)+1)/3)+1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(name, fold(candidate)); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// containing returns the shortest candidate that holds name, or "".
func containing(name string, candidates []string) string {
	best := ""
	for _, candidate := range candidates {
		if len(name) >= 4 && strings.Contains(fold(candidate), fold(name)) && (best == "" || len(candidate) < len(best)) {
			best = candidate
		}
	}
	return best
}
