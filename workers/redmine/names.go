package redmine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// named is how Redmine refers to another record.
type named struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

func (n named) name() string { return n.Name }

// choices are the values that one argument can take.
type choices struct {
	// argument starts every error, and tool is where to see the whole list.
	argument, tool string
	// project is the id of the project that the list belongs to, if any.
	project int64
	load    func(context.Context) ([]named, error)
}

// errUnknown marks a reference that matches nothing.
var errUnknown = errors.New("unknown")

// choose finds the record that ref means. Before calling it unknown it loads
// the list afresh, since the record may be new.
func (t *tracker) choose(ctx context.Context, c choices, ref kit.Ref) (found named, err error) {
	for _, since := range []time.Time{kit.StillFresh(), time.Now()} {
		var all []named
		if all, err = t.listed(ctx, c, since); err != nil {
			return found, err
		}
		if found, err = c.match(all, ref); !errors.Is(err, errUnknown) {
			break
		}
	}
	return found, err
}

func (t *tracker) listed(ctx context.Context, c choices, since time.Time) ([]named, error) {
	return kit.Cached(ctx, &t.lookups, fmt.Sprint(c.tool, "/", c.argument, "/", c.project), since, c.load)
}

// match takes an id, "#id" or a name: as it is spelt, or else in any letter case, or else with any accents.
// It never guesses between two that fit equally well.
func (c choices) match(all []named, ref kit.Ref) (named, error) {
	id, isID := idOf(ref)
	exact := kit.Filter(all, func(n named) bool { return isID && n.ID == id || n.Name == string(ref) })
	if len(exact) == 0 {
		exact = kit.Closest(all, string(ref), named.name)
	}
	switch len(exact) {
	case 1:
		return exact[0], nil
	case 0:
		return named{}, fmt.Errorf("%s: %w %q; valid: %s", c.argument, errUnknown, abridge(string(ref)), c.enumerate(all, named.name))
	}
	return named{}, fmt.Errorf("%s: %q is ambiguous; pass one of: %s; %s tells them apart", c.argument, abridge(string(ref)),
		c.enumerate(exact, func(n named) string { return fmt.Sprintf(`"#%d" for %s`, n.ID, n.Name) }), c.tool)
}

// idOf reads an id, with or without "#".
func idOf(ref kit.Ref) (int64, bool) { return kit.Ref(strings.TrimPrefix(string(ref), "#")).ID() }

// enumerate lists as many as fit into the 500 characters of an error.
func (c choices) enumerate(all []named, label func(named) string) string {
	const room = 320
	if len(all) == 0 {
		return "none here"
	}
	list := label(all[0])
	for i, next := range all[1:] {
		if len(list)+len(label(next)) > room {
			return fmt.Sprintf("%s and %d more (see %s)", list, len(all)-1-i, c.tool)
		}
		list += ", " + label(next)
	}
	return list
}

// distinct sorts records by name and drops repeats.
func distinct(all []named) []named {
	slices.SortFunc(all, func(a, b named) int { return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return slices.Compact(all)
}

func sameName(a, b string) bool { return kit.Caseless(a) == kit.Caseless(b) }

func isWord(ref kit.Ref, words ...string) bool {
	return slices.Contains(words, strings.ToLower(string(ref)))
}

// abridge shortens a value that an error quotes.
func abridge(value string) string { return text.Shorten(value, 40) }

// checkDate accepts the one spelling of a day that means the same everywhere.
func checkDate(argument, value string) (string, error) {
	day, err := time.Parse("2006-1-2", strings.TrimSpace(value))
	if err != nil {
		return "", fmt.Errorf("%s: %q is not a date in the form YYYY-MM-DD", argument, abridge(value))
	}
	return day.Format(time.DateOnly), nil
}
