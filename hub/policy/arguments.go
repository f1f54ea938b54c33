package policy

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"speedwave/hub/internal/schema"
	"speedwave/hub/text"
)

// A condition is one entry of a rule's args. Doubt goes to the safe side: it is hard to meet for a rule that allows,
// and easy for one that asks or denies.
type condition struct {
	// path names the argument, with a dot for each step into an object.
	path, glob string
	expression *regexp.Regexp
	allows     bool
}

const (
	// dividers part the items of a text such as "kim@acme.example, lee@other.example".
	dividers = `,;@\s\pZ\pC`
	// inHost cannot stand in a URL's host, and would end it.
	inHost = `/\\?#`
)

func compileCondition(path, glob string, allows bool) condition {
	c := condition{path: strings.TrimSpace(path), glob: strings.TrimSpace(strings.ToValidUTF8(glob, "?")), allows: allows}
	spell := func(part, one string) string {
		return strings.NewReplacer(`\*`, one+"*", `\?`, one).Replace(regexp.QuoteMeta(part))
	}
	if !allows {
		const edge = `[` + dividers + `<>"']|\.\.`
		c.expression = regexp.MustCompile(`(?is)(?:^|` + edge + `)` + spell(c.glob, ".") + `(?:$|` + edge + `)`)
		return c
	}
	origin := originOfURL().FindString(c.glob)
	c.expression = regexp.MustCompile(
		"^" + spell(origin, "[^"+dividers+inHost+"]") + spell(c.glob[len(origin):], "[^"+dividers+"]") + "$")
	return c
}

var originOfURL = text.Pattern(`^[^/]*://[^/]*`)

// holds reports whether a call's arguments meet the condition. input is the tool's schema.
func (c condition) holds(arguments, input *schema.Node) bool {
	found := lookUp(arguments, c.path)
	if c.allows {
		return !slices.ContainsFunc(found, func(value *schema.Node) bool { return !c.admits(value) })
	}
	return slices.ContainsFunc(found, func(value *schema.Node) bool {
		return c.catches(value) || strings.TrimSpace(value.Text()) == "" && !isContainer(value) && declares(input, input, c.path, 0)
	})
}

func isContainer(n *schema.Node) bool { return n.Kind() == schema.Object || n.Kind() == schema.Array }

// readings are the ways in which a service may take a value: as it is, and URL-decoded.
func readings(value *schema.Node) []string {
	all := []string{value.Text()}
	if decoded, err := url.PathUnescape(all[0]); err == nil {
		all = append(all, decoded)
	}
	return all
}

func (c condition) admits(value *schema.Node) bool {
	return value != nil && !isContainer(value) && !slices.ContainsFunc(readings(value), func(reading string) bool {
		return !c.expression.MatchString(reading) || strings.Count(reading, "..") > strings.Count(c.glob, "..")
	})
}

func (c condition) catches(value *schema.Node) bool {
	for _, member := range value.Members() {
		if c.catches(member) {
			return true
		}
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(value.Text()), 64)
	return err == nil && strconv.FormatFloat(number, 'f', -1, 64) == c.glob || slices.ContainsFunc(value.Items(), c.catches) ||
		value != nil && !isContainer(value) && slices.ContainsFunc(readings(value), c.expression.MatchString)
}

// lookUp returns the values at a path, with each item of a list by itself, and nil for each one that is missing. Some
// servers read names in any letter case and others do not, so such a member counts both as a value and as missing.
func lookUp(n *schema.Node, path string) (found []*schema.Node) {
	switch {
	case n.Kind() == schema.Null, n.Kind() == schema.Array && len(n.Items()) == 0:
		return []*schema.Node{nil}
	case n.Kind() == schema.Array:
		for _, item := range n.Items() {
			found = append(found, lookUp(item, path)...)
		}
		return found
	case path == "":
		return []*schema.Node{n}
	}
	exact := false
	for name, member := range n.Members() {
		for i := range len(path) + 1 {
			if (i == len(path) || path[i] == '.') && strings.EqualFold(name, path[:i]) {
				found, exact = append(found, lookUp(member, path[min(i+1, len(path)):])...), exact || name == path[:i]
			}
		}
	}
	if !exact {
		found = append(found, nil)
	}
	return found
}

// declares reports whether a schema names the argument at a path. hops bounds references that lead in a circle.
func declares(root, n *schema.Node, path string, hops int) bool {
	if n == nil || hops > 8 {
		return false
	}
	for name, property := range n.Get("properties").Members() {
		rest, below := strings.CutPrefix(strings.ToLower(path), strings.ToLower(name)+".")
		if strings.EqualFold(name, path) || below && declares(root, property, rest, 0) {
			return true
		}
	}
	forms := slices.Concat(n.Get("anyOf").Items(), n.Get("oneOf").Items(), n.Get("allOf").Items())
	return slices.ContainsFunc(append(forms, n.Get("items"), root.Resolve(n.Get("$ref").String())), func(form *schema.Node) bool {
		return declares(root, form, path, hops+1)
	})
}
