package calendar

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/emersion/go-ical"

	"speedwave/hub/text"
	"speedwave/workers/hostos/internal/textfile"
)

// maxNesting is far above the three levels of calendar, event and alarm.
const maxNesting = 16

// An object is one file or CalDAV resource.
type object struct {
	name string // where the store keeps it
	// A server notices a change by version, and a folder by content.
	version string
	content []byte
	root    *ical.Component
	err     error // why it cannot be read; root is then nil
}

func (o *object) unreadable(err error) error {
	return fmt.Errorf("%q: %w", o.name, err)
}

// empty reports whether nothing but zone definitions is left.
func (o *object) empty() bool {
	return !slices.ContainsFunc(o.root.Children, func(c *ical.Component) bool { return c.Name != ical.CompTimezone })
}

// decode reads an iCalendar file. Several calendars in a row become one.
func decode(data []byte) (root *ical.Component, err error) {
	content, err := contentLines(data)
	if err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil { // go-ical panics on a parameter that ends badly
			root, err = nil, errors.New("a property has a malformed parameter")
		}
	}()
	decoder := ical.NewDecoder(bufio.NewReader(strings.NewReader(content)))
	for {
		calendar, err := decoder.Decode()
		switch {
		case errors.Is(err, io.EOF) && root != nil:
			return root, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it holds no calendar")
		case err != nil:
			return nil, err
		case root == nil:
			root = calendar.Component
		default:
			root.Children = append(root.Children, calendar.Children...)
		}
	}
}

var unfolder = strings.NewReplacer("\n ", "", "\n\t", "")

func unfold(data []byte) string { return unfolder.Replace(textfile.Decode(data)) }

// contentLines unfolds a file and checks its nesting, since the decoder cannot
// tell a file that was cut short from one that has ended.
func contentLines(data []byte) (string, error) {
	text := unfold(data)
	if !utf8.ValidString(text) {
		return "", textfile.ErrEncoding
	}
	var content strings.Builder
	depth := 0
	for line := range strings.SplitSeq(text, "\n") {
		name, _, _ := strings.Cut(line, ":")
		switch strings.ToUpper(name) {
		case "BEGIN":
			depth, line = depth+1, strings.TrimSpace(line)
		case "END":
			depth, line = depth-1, strings.TrimSpace(line)
		}
		if depth > maxNesting {
			return "", fmt.Errorf("its components nest deeper than %d levels", maxNesting)
		}
		content.WriteString(line + "\n")
	}
	if depth > 0 {
		return "", errors.New("it is cut short: a BEGIN has no END")
	}
	return content.String(), nil
}

// encode writes a component. go-ical's encoder would not fold long lines, and
// refuses components that it does not know, which an edit has to keep.
func encode(c *ical.Component) []byte {
	var out bytes.Buffer
	writeComponent(&out, c)
	return out.Bytes()
}

func writeComponent(out *bytes.Buffer, c *ical.Component) {
	writeFolded(out, "BEGIN:"+c.Name)
	for _, name := range slices.Sorted(maps.Keys(c.Props)) {
		for _, prop := range c.Props[name] {
			line := name
			for _, param := range slices.Sorted(maps.Keys(prop.Params)) {
				values := slices.Clone(prop.Params[param])
				for i, v := range values {
					if strings.ContainsAny(v, ";:,") {
						values[i] = `"` + v + `"`
					}
				}
				line += ";" + param + "=" + strings.Join(values, ",")
			}
			writeFolded(out, line+":"+prop.Value)
		}
	}
	for _, child := range c.Children {
		writeComponent(out, child)
	}
	writeFolded(out, "END:"+c.Name)
}

// writeFolded keeps lines within 75 bytes, and characters in one piece.
func writeFolded(out *bytes.Buffer, line string) {
	width := 0
	for _, r := range line {
		if width += utf8.RuneLen(r); width > 75 {
			out.WriteString("\r\n ")
			width = 1 + utf8.RuneLen(r)
		}
		out.WriteRune(r)
	}
	out.WriteString("\r\n")
}

func clone(c *ical.Component) *ical.Component {
	twin := ical.NewComponent(c.Name)
	for name, props := range c.Props {
		twin.Props[name] = slices.Clone(props)
	}
	for _, child := range c.Children {
		twin.Children = append(twin.Children, clone(child))
	}
	return twin
}

// value returns a property that is not free text, or "" if it is absent.
func value(c *ical.Component, name string) string {
	if prop := c.Props.Get(name); prop != nil {
		return strings.TrimSpace(prop.Value)
	}
	return ""
}

func setValue(c *ical.Component, name, value string) {
	c.Props.Set(&ical.Prop{Name: name, Value: value})
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\;`, ";", `\,`, ",", `\n`, "\n", `\N`, "\n")

// textOf returns a text property. go-ical's Text stops at a bare comma, which
// many programs write.
func textOf(c *ical.Component, name string) string {
	if prop := c.Props.Get(name); prop != nil {
		return unescaper.Replace(strings.TrimRight(prop.Value, " \t"))
	}
	return ""
}

// A textChange sets a text property: nil keeps it, and "" removes it.
type textChange struct {
	name string
	text *string
}

func setTexts(c *ical.Component, changes []textChange) error {
	for _, change := range changes {
		if change.text == nil {
			continue
		}
		content := text.UnixLines(*change.text)
		if i := strings.IndexFunc(content, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }); i >= 0 {
			r, _ := utf8.DecodeRuneInString(content[i:])
			return fmt.Errorf("%s: a calendar cannot hold the control character %U; remove it", strings.ToLower(change.name), r)
		}
		if change.name == ical.PropSummary && strings.TrimSpace(content) == "" {
			return errors.New("summary: is empty; give the entry a title")
		}
		if content == "" {
			c.Props.Del(change.name)
		} else {
			c.Props.SetText(change.name, content)
		}
	}
	return nil
}
