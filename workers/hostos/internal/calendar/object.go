package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/emersion/go-ical"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// An object is one file or CalDAV resource. It may hold several calendars in a row.
type object struct {
	name string // where the store keeps it
	// A server notices a change by version, and a folder by content.
	version string
	content []byte
	// parts are the entries and zones, and between them, with no name, the lines of the calendar itself.
	parts []*component
	// calendar has the properties among those lines.
	calendar component
	// owners are the addresses, and other names, of the person whose calendar it is.
	owners []string
	err    error // what is wrong outside the entries
}

func (o *object) unreadable(err error) error { return fmt.Errorf("%q: %w", o.name, err) }

func (c *component) isEntry() bool { return c.name != "" && c.name != ical.CompTimezone }

// empty reports whether nothing but one calendar with zone definitions is left.
func (o *object) empty() bool {
	return o.err == nil && len(o.calendar.all("BEGIN")) == 1 && !slices.ContainsFunc(o.parts, (*component).isEntry)
}

// decode reads iCalendar text. It cannot fail: a fault is noted in the part that has it, or else in the object.
func decode(content string) *object {
	if !strings.Contains(content, "\r\n") {
		content = strings.ReplaceAll(text.UnixLines(content), "\n", "\r\n")
	}
	o := &object{}
	var part, inner *component // inner takes the lines: the part, or an alarm in it, or the calendar
	for start, end, number := 0, 0, 1; end < len(content); {
		p, keyword := firstProperty(content[end:]), ""
		if p.name == "BEGIN" || p.name == "END" {
			keyword = strings.ToUpper(p.value())
		}
		isPart := keyword == ical.CompEvent || keyword == ical.CompToDo || keyword == ical.CompTimezone
		if part == nil || isPart && p.name == "BEGIN" || keyword == ical.CompCalendar {
			start, part, inner = end, &component{}, &o.calendar
			o.parts = append(o.parts, part)
		}
		end += len(p.line)
		part.source = content[start:end]
		if fault := p.fault(); fault != "" && (part.err == nil || errors.Is(part.err, errUnpaired)) {
			part.err = fmt.Errorf("line %d %s", number, fault)
		}
		number += strings.Count(p.line, "\n")
		switch {
		case isPart && p.name == "BEGIN":
			part.name, part.err, inner = keyword, errUnpaired, part
		case isPart:
			if keyword != part.name || inner != part {
				part.err = errUnpaired
			} else if errors.Is(part.err, errUnpaired) {
				part.err = nil
			}
			part = nil
		case p.name == "END" && inner == part:
			part.err = fmt.Errorf("an END before line %d has no BEGIN", number)
		case p.name == "BEGIN" && inner == part:
			inner = &component{name: keyword}
			part.children = append(part.children, inner)
		case p.name == "END" && part.name != "" && keyword == inner.name:
			inner = part
		default:
			inner.add(p)
		}
	}
	if !o.calendar.is("BEGIN", ical.CompCalendar) {
		o.err = errors.New("it holds no calendar")
	} else if len(o.calendar.all("BEGIN")) > len(o.calendar.all("END")) {
		o.err = errors.New("it is cut short: a BEGIN has no END")
	} else if i := slices.IndexFunc(o.parts, func(c *component) bool { return c.name == "" && c.err != nil }); i >= 0 {
		o.err = o.parts[i].err
	}
	return o
}

var errUnpaired = errors.New("a BEGIN has no END, or an END no BEGIN")

// firstProperty also takes the lines after it that do not start like a property: a fold, a blank line, or what follows
// a line end that its writer did not escape.
func firstProperty(content string) property {
	size := 0
	for line := range strings.Lines(content) {
		if size += len(line); nameAt(content[size:]) != "" {
			break
		}
	}
	return property{nameAt(content), content[:size]}
}

// nameAt returns the name of the property that content starts with, if it does. A name may itself be folded.
func nameAt(content string) string {
	name := strings.ToUpper(unfold(content[:max(0, strings.IndexAny(content[:min(len(content), 100)], ":;"))]))
	if strings.ContainsFunc(name, func(r rune) bool { return r > '_' || r < '0' && r != '-' }) {
		return ""
	}
	return name
}

// fault says why a line cannot be understood. It does not quote the line, which may be private. Nothing is wrong with
// an extension, which Apple fills with bare quotes and line ends, or with a bare line end in free text.
func (p property) fault() string {
	_, value, ok := p.split()
	freeText := p.name == ical.PropDescription || p.name == ical.PropLocation || p.name == ical.PropSummary
	switch {
	case strings.HasPrefix(p.name, "X-") || strings.TrimSpace(p.line) == "":
	case !ok || p.name == "" || strings.Contains(strings.TrimSpace(value), "\n") && !freeText:
		return "or the next is not of the form NAME:value"
	case !utf8.ValidString(value):
		return "is not UTF-8 text; save the file as UTF-8"
	}
	return ""
}

// encode writes parts back. Lines that were not changed keep their bytes.
func encode(parts ...*component) []byte {
	var out []byte
	for _, c := range parts {
		if c.source != "" {
			out = append(out, c.source...)
			continue
		}
		out = append(out, "BEGIN:"+c.name+"\r\n"...)
		for _, p := range c.props {
			out = append(out, p.line...)
		}
		out = append(append(out, encode(c.children...)...), "END:"+c.name+"\r\n"...)
	}
	return out
}

// A component is what stands between a BEGIN and its END. What lies deeper than an alarm stays lines of that alarm.
type component struct {
	name     string
	props    []property
	children []*component
	// source is an entry's text in the file, and is written back as it is. An edit clears it.
	source string
	// err says why an entry cannot be read.
	err error
}

// A property is one content line. It is taken apart only when it is read, so a line that nobody reads may be as odd as
// it likes, and a large calendar takes little more memory than its text.
type property struct {
	name string // in upper case
	line string // as in the file, with its folds and its line end
}

// newProperty folds the line within 75 bytes, and keeps characters in one piece. params is empty, or like ";A=b".
func newProperty(name, params, value string) property {
	var line strings.Builder
	width := 0
	for _, r := range name + params + ":" + value {
		if width += utf8.RuneLen(r); width > 75 {
			line.WriteString("\r\n ")
			width = 1 + utf8.RuneLen(r)
		}
		line.WriteRune(r)
	}
	return property{name, line.String() + "\r\n"}
}

var unfolder = strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "", "\r\n", "\n")

func unfold(lines string) string {
	if lines = strings.TrimRight(lines, "\r\n"); strings.Contains(lines, "\n") {
		return unfolder.Replace(lines)
	}
	return lines
}

// split cuts a line at the first colon outside quotes. Apple writes \" in a parameter that has no quotes around it.
func (p property) split() (head, value string, ok bool) {
	line, quoted := unfold(p.line), false
	for i := range len(line) {
		if line[i] == '"' && (quoted || i > 0 && (line[i-1] == '=' || line[i-1] == ',')) {
			quoted = !quoted
		} else if line[i] == ':' && !quoted {
			return line[:i], line[i+1:], true
		}
	}
	return line, "", false
}

func (p property) value() string {
	_, value, _ := p.split()
	return strings.TrimSpace(value)
}

var parameter = regexp.MustCompile(`;([\w-]+)=(?:"([^"]*)"|([^;]*))`)

func (p property) param(name string) string {
	head, _, _ := p.split()
	for _, match := range parameter.FindAllStringSubmatch(head, -1) {
		if strings.EqualFold(match[1], name) {
			return strings.TrimSpace(match[2] + match[3])
		}
	}
	return ""
}

func (c *component) all(name string) (found []property) {
	for _, p := range c.props {
		if p.name == name {
			found = append(found, p)
		}
	}
	return found
}

// get returns the first property of that name, or an empty one.
func (c *component) get(name string) property { return append(c.all(name), property{})[0] }

func (c *component) has(name string) bool { return c.get(name).name != "" }

// is reports whether a property has the given keyword as its value.
func (c *component) is(name, keyword string) bool { return strings.EqualFold(value(c, name), keyword) }

func (c *component) add(p property) { c.props = append(c.props, p) }

func (c *component) set(p property) {
	c.del(p.name)
	c.add(p)
}

func (c *component) del(names ...string) {
	c.props = slices.DeleteFunc(c.props, func(p property) bool { return slices.Contains(names, p.name) })
}

func clone(c *component) *component {
	return &component{name: c.name, props: slices.Clone(c.props), children: kit.Each(c.children, clone)}
}

// value returns a property that is not free text, or "" if it is absent.
func value(c *component, name string) string { return c.get(name).value() }

func setValue(c *component, name, value string) { c.set(newProperty(name, "", value)) }

var (
	escaper   = strings.NewReplacer(`\`, `\\`, ";", `\;`, ",", `\,`, "\n", `\n`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\;`, ";", `\,`, ",", `\n`, "\n", `\N`, "\n")
)

func textOf(c *component, name string) string {
	_, value, _ := c.get(name).split()
	return unescaper.Replace(strings.TrimRight(value, " \t"))
}

// A textChange sets a text property: nil keeps it, and "" removes it.
type textChange struct {
	name string
	text *string
}

func setTexts(c *component, changes []textChange) error {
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
			c.del(change.name)
		} else {
			setValue(c, change.name, escaper.Replace(content))
		}
	}
	return nil
}
