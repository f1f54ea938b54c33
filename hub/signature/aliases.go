package signature

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"speedwave/hub/internal/schema"
)

// leastSaving is what an alias must save, in bytes, to be worth looking up.
const leastSaving = 80

// A rendering is a type and the declarations of the aliases in it.
type rendering struct{ text, aliases string }

func (r rendering) size() int { return len(r.text) + len(r.aliases) }

// aliases gathers the types that get a name: prefix1, prefix2 and so on.
type aliases struct {
	prefix       string
	count        int
	recursive    map[*schema.Node]string
	declarations string         // of the recursive types
	shapes       map[string]int // how often each object was written
}

func newAliases(prefix string) *aliases {
	return &aliases{prefix: prefix, recursive: map[*schema.Node]string{}, shapes: map[string]int{}}
}

func (a *aliases) nextName() string { return a.prefix + strconv.Itoa(a.count+1) }

func declaration(name, text string) string { return "; type " + name + " = " + text }

// shorten names the shapes that text repeats. The longest goes first, so that
// its parts are counted once.
func (a *aliases) shorten(text string) rendering {
	maps.DeleteFunc(a.shapes, func(_ string, count int) bool { return count < 2 })
	longestFirst := func(x, y string) int { return cmp.Or(len(y)-len(x), strings.Compare(x, y)) }
	r := rendering{text, a.declarations}
	for _, shape := range slices.SortedFunc(maps.Keys(a.shapes), longestFirst) {
		name := a.nextName()
		shorter := rendering{strings.ReplaceAll(r.text, shape, name), strings.ReplaceAll(r.aliases, shape, name) + declaration(name, shape)}
		if r.size()-shorter.size() >= leastSaving {
			r = shorter
			a.count++
		}
	}
	return r
}
