package audit

import (
	"bufio"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/docker/go-units"
)

// A printer writes records one to a line. Its writer keeps the first error.
type printer struct {
	out   *bufio.Writer
	json  bool
	color bool
	// whole is set when one script is shown: then nothing is shortened.
	whole bool
	day   string
}

func newPrinter(out *bufio.Writer, opts TailOptions) *printer {
	return &printer{out: out, json: opts.JSON, color: opts.Color, whole: opts.Execution != ""}
}

// Terminal colours, as SGR parameters.
const (
	plain  = ""
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

var typeColors = map[string]string{"READ": cyan, "WRITE": yellow, "DELETE": red}

const (
	// excerptLen is how much of a script or of parameters a line shows.
	excerptLen = 160
	shortIDLen = 6
)

func (p *printer) print(e *entry) {
	if p.json {
		p.printJSON(e)
		return
	}
	at := e.Time.Local()
	if day := at.Format("Monday 2006-01-02 MST"); day != p.day {
		p.day = day
		fmt.Fprintln(p.out, p.paint(faint, "── "+day))
	}
	label, color, parts := p.describe(e)
	fmt.Fprintf(p.out, "%s %s %s", p.paint(faint, at.Format("15:04:05.000")),
		p.paint(faint, fmt.Sprintf("%-*s", shortIDLen, prefix(e.Execution, shortIDLen))),
		p.paint(color, fmt.Sprintf("%-9s", label)))
	separator := " "
	for _, part := range parts {
		if part != "" {
			fmt.Fprint(p.out, separator, part)
			separator = "  "
		}
	}
	fmt.Fprintln(p.out)
	if p.whole {
		for code := range strings.Lines(e.Code) {
			fmt.Fprintln(p.out, "    │", Harmless(strings.ReplaceAll(strings.TrimRight(code, "\r\n"), "\t", "    ")))
		}
	}
}

// describe returns a record's label, the label's colour, and painted details.
func (p *printer) describe(e *entry) (label, color string, parts []string) {
	tool := p.paint(bold, e.tool())
	failure := p.paint(red, failureNote(e))
	took := p.paint(faint, formatMillis(e.DurationMS))
	switch e.Event {
	case eventExecute:
		code := ""
		if !p.whole {
			code = shorten(strings.Join(strings.Fields(e.Code), " "), excerptLen)
		}
		return "script", bold, []string{p.paint(plain, code), p.paint(faint, cutNote(e.Cut)), p.paint(faint, after("from ", e.Client))}
	case eventCall:
		return e.Type, typeColors[e.Type], []string{tool, p.params(e), p.paint(green, after("approved by ", e.By))}
	case eventResult:
		label, color = outcomeLabel(e.Outcome, "  ok", "  ")
		return label, color, []string{p.paint(plain, e.tool()), took, p.paint(faint, formatBytes(e.WorkerBytes)), failure}
	case eventApproval:
		color = red
		if e.Answer == Approved {
			color = green
		}
		return "approval", color, []string{tool, p.paint(color, approvalNote(e)), took}
	case eventDenied:
		return "denied", red, []string{tool, p.params(e), p.paint(red, e.Reason)}
	case eventDone:
		label, color = outcomeLabel(e.Outcome, "done", "")
		return label, color, []string{doneNote(e), took, failure}
	case eventCounter:
		return e.Action, faint, []string{p.paint(faint, fmt.Sprintf("%d × %s in %s", e.Count, e.Category, e.Layer))}
	case eventForward:
		return "to model", faint, []string{p.paint(faint, e.Path)}
	case eventLost:
		return "lost", red, []string{p.paint(red, lostNote(int64(e.Count)))}
	case eventRequest:
		_, color = outcomeLabel(e.Outcome, "", "")
		return "model", color, []string{p.paint(plain, e.Path), strconv.Itoa(e.Status), took}
	case eventRecovered:
		return "recovered", yellow, []string{"dropped an unfinished line after a crash", p.paint(faint, cutNote(e.Cut))}
	case eventUnreadable:
		return "damaged", red, []string{p.paint(plain, damageNote(e.line))}
	}
	return e.Event, plain, []string{p.paint(faint, shorten(string(e.line.text), excerptLen))}
}

func lostNote(count int64) string {
	return plural(count, "record") + " that could not be written"
}

func outcomeLabel(outcome Outcome, success, indent string) (label, color string) {
	if outcome == Succeeded {
		return success, green
	}
	return indent + string(outcome), red
}

func (p *printer) params(e *entry) string {
	text := paramsText(e)
	if !p.whole {
		text = shorten(text, excerptLen)
	}
	return p.paint(plain, text) + p.paint(faint, after(" ", cutNote(e.Cut)))
}

// printJSON prints the stored line, with escapes for what JSON allows and a
// terminal would act on.
func (p *printer) printJSON(e *entry) {
	text := e.line.text
	if e.Event == eventUnreadable {
		text, _ = json.Marshal(fields{Event: eventUnreadable, Message: damageNote(e.line)}) // only strings
	}
	for _, r := range string(text) {
		switch {
		case r == '\t' || r == '\r': // in valid JSON, only between values
			_ = p.out.WriteByte(' ')
		case acts(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(p.out, `\u%04x`, unit)
			}
		default:
			_, _ = p.out.WriteRune(r)
		}
	}
	_ = p.out.WriteByte('\n')
}

// paint is the only way for a record's text to reach the terminal.
func (p *printer) paint(color, text string) string {
	if text = Harmless(text); !p.color || color == plain || text == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

// acts reports whether r would move the cursor, or hide or reorder text.
func acts(r rune) bool {
	return r < ' ' || r > '~' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// Harmless spells out the characters that would act on a terminal.
func Harmless(text string) string { return spellOut(text, acts) }

func spellOut(text string, needs func(rune) bool) string {
	var b strings.Builder
	for _, r := range text {
		if needs(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// after returns text with an introduction, or nothing if there is no text.
func after(introduction, text string) string {
	if text == "" {
		return ""
	}
	return introduction + text
}

func paramsText(e *entry) string {
	var part firstPart
	if e.Cut != nil && json.Unmarshal(e.Params, &part) == nil {
		return part.Text
	}
	return string(e.Params)
}

func cutNote(d *digest) string {
	if d == nil {
		return ""
	}
	return fmt.Sprintf("(%s in all, SHA-256 %s)", formatBytes(d.Bytes), shorten(d.SHA256, 12))
}

func failureNote(e *entry) string {
	return strings.TrimPrefix(e.Error+after(": ", e.Message), ": ")
}

func approvalNote(e *entry) string {
	note := string(e.Answer) + after(" by ", e.By)
	if e.RestOfScript {
		note += " for the rest of the script"
	}
	return note
}

func doneNote(e *entry) string {
	note := fmt.Sprintf("%s, %s from workers, %s to the model", plural(e.Calls, "call"), formatBytes(e.WorkerBytes), formatBytes(e.ModelBytes))
	if e.Masks > 0 {
		note += ", " + plural(e.Masks, "use") + " of mask()"
	}
	return note
}

func damageNote(l line) string {
	return fmt.Sprintf("the line at byte %d of %s is no record; run `speedwave audit verify`", l.start, filepath.Base(l.path))
}

func plural[N int | int64 | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return formatCount(int64(n)) + " " + noun
}

func formatCount(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", formatCount(n/1000), n%1000)
}

func formatBytes(n int64) string {
	// Rounding first keeps 999,600 from being printed as 1e+03kB.
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(n), 'g', 3, 64), 64)
	return units.HumanSize(rounded)
}

func formatMillis(ms float64) string {
	switch {
	case ms <= 0:
		return "-"
	case ms < 10:
		return fmt.Sprintf("%.1fms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0fms", ms)
	}
	return time.Duration(ms * float64(time.Millisecond)).Round(100 * time.Millisecond).String()
}
