package signature

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

// A Shape is what results have shown of their type: names of members and types, and no value.
type Shape struct {
	types   []string
	items   *Shape
	objects int // how many were seen
	members []*member
	// values is set in place of members for an object whose keys are data.
	values *Shape
}

type member struct {
	Shape
	name string
	seen int
}

const (
	sampledItems = 30
	maxMembers   = 120
	maxDepth     = 6
	maxNodes     = 4000 // of one result
)

// Learn adds what a JSON value shows. isPersonal is asked about keys.
func (s *Shape) Learn(value []byte, isPersonal func(key string) bool) {
	l := learner{isPersonal: isPersonal}
	_, _ = mcpwire.Walk(value, func(r *mcpwire.Reader) { l.read(s, r, 0) }) // it has been masked, so it is JSON
}

type learner struct {
	isPersonal func(string) bool
	nodes      int
}

var typeByStart = map[byte]string{'{': "object", '[': "array", '"': "string", '0': "number", 't': "boolean", 'f': "boolean", 'n': "null"}

func (l *learner) read(s *Shape, r *mcpwire.Reader, depth int) {
	kind := typeByStart[r.Peek()]
	if l.nodes++; !slices.Contains(s.types, kind) {
		s.types = append(s.types, kind)
	}
	switch seen := 0; {
	case kind == "array" && depth < maxDepth:
		r.Items(func() {
			if seen++; seen > sampledItems || l.nodes > maxNodes {
				r.Value()
			} else {
				s.items = cmp.Or(s.items, new(Shape))
				l.read(s.items, r, depth+1)
			}
		})
	case kind == "object" && depth < maxDepth:
		s.objects++
		r.Members(func(name []byte) {
			if seen++; s.values != nil && seen > sampledItems || l.nodes > 2*maxNodes {
				r.Value()
			} else {
				l.read(l.memberOf(s, string(name)), r, depth+1)
			}
		})
	default:
		r.Value()
	}
}

// fieldName matches what programmers call a member. Ids, dates, addresses, paths and titles do not look so.
var fieldName = text.Pattern(`^[_$@]?[A-Za-z]{1,30}\d{0,3}(?:[_-]?[A-Za-z]{1,30}\d{0,2}){0,6}$`)

func (l *learner) memberOf(s *Shape, name string) *Shape {
	at := slices.IndexFunc(s.members, func(m *member) bool { return m.name == name })
	switch {
	case at >= 0:
		s.members[at].seen++
		return &s.members[at].Shape
	case s.values == nil && len(s.members) < maxMembers && fieldName().MatchString(name) && len(name) <= 40 && (isFieldWord(name) || !l.isPersonal(name)):
		s.members = append(s.members, &member{name: name, seen: 1})
		return &s.members[len(s.members)-1].Shape
	case s.values == nil && !slices.ContainsFunc(s.members, func(m *member) bool { return isFieldWord(m.name) }):
		s.members = nil
	}
	s.values = cmp.Or(s.values, new(Shape))
	return s.values
}

// fieldWords are common in the names of members, and rare in data.
const fieldWords = " id ids name names title type types kind key value values data result results item items rows records entries list total" +
	" count size page limit offset next cursor more found content text body message messages description summary status state code" +
	" error errors ok success url uri link links path date time at on by created updated start end from to user users author owner" +
	" email label labels tags number version meta info details entities relations files issues tickets nodes edges matches" +
	" amount price currency city country first last min max sum is has x y width height lat lon source target "

func isFieldWord(name string) bool {
	return slices.ContainsFunc(wordInName().FindAllString(name, -1), func(word string) bool {
		return strings.Contains(fieldWords, " "+strings.ToLower(word)+" ")
	})
}

var wordInName = text.Pattern(`[A-Z]?[a-z]+|[A-Z]+`)

// isMap reports whether an object's keys may be data although they look like names, as in {"billing": 3, "sales": 5}:
// its members are all of one type, and none has a programmer's word in its name.
func (s *Shape) isMap() bool {
	return len(s.members) > 0 && !slices.ContainsFunc(s.members, func(m *member) bool {
		return isFieldWord(m.name) || len(m.solid()) > 0 && len(s.members[0].solid()) > 0 && !slices.Equal(m.solid(), s.members[0].solid())
	})
}

func (s *Shape) solid() []string {
	return slices.DeleteFunc(slices.Clone(s.types), func(kind string) bool { return kind == "null" })
}

// Schema returns the shape as a JSON Schema.
func (s *Shape) Schema() []byte {
	if s == nil || s.types == nil {
		return []byte("{}")
	}
	out := fmt.Appendf(nil, `{"type":%s`, mcpwire.JSON(s.types))
	if s.items != nil {
		out = fmt.Appendf(out, `,"items":%s`, s.items.Schema())
	}
	members, values, required := s.members, s.values, []string{}
	if s.isMap() {
		members, values = nil, &s.members[0].Shape
	}
	var properties [][]byte
	for _, m := range members {
		if properties = append(properties, fmt.Appendf(nil, "%q:%s", m.name, m.Schema())); m.seen >= s.objects {
			required = append(required, m.name)
		}
	}
	if values != nil {
		out = fmt.Appendf(out, `,"additionalProperties":%s`, values.Schema())
	}
	return fmt.Appendf(out, `,"properties":{%s},"required":%s}`, bytes.Join(properties, []byte(",")), mcpwire.JSON(required))
}

// Envelope returns the names of the members of an object that holds a list.
func (s *Shape) Envelope() (names []string) {
	if s != nil && !s.isMap() && slices.ContainsFunc(s.members, func(m *member) bool { return slices.Contains(m.types, "array") }) {
		for _, m := range s.members {
			names = append(names, m.name)
		}
	}
	return names
}
