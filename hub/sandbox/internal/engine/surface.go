package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/wire"
	"speedwave/hub/text"
)

// surface is the services that scripts can call. It outlives scripts, and holds nothing of theirs.
type surface []wire.Object

type object wire.Object

// object returns the service of a name, or nil.
func (s surface) object(name string) *object {
	if i := slices.IndexFunc(s, func(o wire.Object) bool { return o.Name == name }); i >= 0 {
		return (*object)(&s[i])
	}
	return nil
}

func (s surface) has(name string) bool { return s.object(name) != nil }

func (s surface) names() (names []string) {
	for _, o := range s {
		names = append(names, o.Name)
	}
	return names
}

func (o *object) has(method string) bool {
	return slices.Contains(o.Methods, method) || slices.Contains(o.Aliases, method)
}

func (o *object) unknownMethod(name string) *fault.Error {
	var guesses []guess
	for _, method := range o.Methods {
		guesses = append(guesses, guess{o, o.Name + "." + method, []string{method, o.Name + method}})
	}
	failure := fault.New(fault.UnknownMethod, "%s has no method %s.", o.Name, name)
	failure.Methods = o.Methods
	if !suggest(failure, name, guesses, slipsIn(name)) {
		failure.Message += " Use one of its methods, or search_tools."
	}
	return failure
}

// unknownGlobal explains a name that is within some slips of a service's or a method's, or returns nil.
func (s surface) unknownGlobal(name string, slips int) *fault.Error {
	var guesses []guess
	for i := range s {
		o, service := (*object)(&s[i]), s[i].Name
		guesses = append(guesses, guess{o, service, []string{service}})
		for _, method := range o.Methods {
			// Clients show a server's tools as mcp__server__tool.
			guesses = append(guesses, guess{o, service + "." + method, []string{method, service + method, "mcp" + service + method}})
		}
	}
	failure := fault.New(fault.UnknownMethod, "%s is not defined.", name)
	if suggest(failure, name, guesses, slips) {
		return failure
	}
	for _, o := range s {
		if method, ok := strings.CutPrefix(name, o.Name+"_"); ok {
			return (*object)(&o).unknownMethod(method)
		}
	}
	return nil
}

// A guess is a service or a method that a script may have meant, with the ways to spell it.
type guess struct {
	object    *object
	path      string
	spellings []string
}

// slipsIn is how many wrong letters a name of this length may have and still be recognised.
func slipsIn(name string) int { return min(3, (len(name)+1)/3) }

// suggest adds the nearest guess to a failure, and reports whether one was within slips of name.
func suggest(failure *fault.Error, name string, guesses []guess, slips int) bool {
	name = text.Squash(fmt.Sprintf("%.200s", name))
	var best *guess
	for i, g := range guesses {
		for _, spelling := range g.spellings {
			if distance := levenshtein.ComputeDistance(name, text.Squash(spelling)); distance <= slips {
				best, slips = &guesses[i], distance-1
			}
		}
	}
	if best != nil {
		failure.Suggestion, failure.Methods = best.path, best.object.Methods
		failure.Message += " Did you mean " + best.path + "?"
	}
	return best != nil
}
