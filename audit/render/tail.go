package render

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"speedwave/audit"
	"speedwave/hub/text"
)

// TailOptions say what [Tail] and [Follow] print. The zero value prints every new record for people, without colour.
type TailOptions struct {
	// Last is how many of the existing records to print.
	Last int
	audit.Filter
	// JSON prints the stored lines.
	JSON  bool
	Color bool
}

// Tail prints the last records of the logs in dir, and returns how many it found.
func Tail(w io.Writer, dir string, opts TailOptions) (int, error) {
	out := bufio.NewWriter(w)
	p := &printer{out: out, TailOptions: opts}
	err := audit.Last(dir, opts.Last, opts.Filter, p.print)
	return p.printed, cmp.Or(err, out.Flush())
}

// Follow prints what [Tail] does, and then each new record until ctx ends.
func Follow(ctx context.Context, w io.Writer, dir string, opts TailOptions) error {
	p := &printer{out: w, TailOptions: opts}
	return audit.Follow(ctx, dir, opts.Last, opts.Filter, p.print)
}

// A printer writes records one to a line.
type printer struct {
	TailOptions
	out     io.Writer
	printed int
	day     string
}

// whole reports whether one script is shown. Then nothing is shortened.
func (p *printer) whole() bool { return p.Execution != "" }

var typeColors = map[string]string{"READ": text.Cyan, "WRITE": text.Yellow, "DELETE": text.Red}

// excerptLen is how much of a script or of parameters a line shows.
const excerptLen = 160

func (p *printer) print(e *audit.Entry) error {
	format := p.forPeople
	if p.JSON {
		format = asJSON
	}
	p.printed++
	_, err := fmt.Fprintln(p.out, format(e))
	return err
}

func (p *printer) forPeople(e *audit.Entry) string {
	var lines []string
	at := e.Time.Local()
	if day := at.Format("Monday 2006-01-02 MST"); day != p.day {
		p.day = day
		lines = append(lines, p.faint("── "+day))
	}
	label, color, parts := p.describe(e)
	lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s %s %s",
		p.faint(at.Format("15:04:05.000")),
		p.faint(fmt.Sprintf("%-6.6s", e.Execution)),
		p.paint(color, fmt.Sprintf("%-9s", label)),
		strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  ")), " "))
	if p.whole() {
		for code := range strings.Lines(text.EscapeLines(e.Code)) {
			lines = append(lines, "    │ "+strings.TrimSuffix(code, "\n"))
		}
	}
	return strings.Join(lines, "\n")
}

// describe returns a record's label, the label's colour, and painted details.
func (p *printer) describe(e *audit.Entry) (label, color string, parts []string) {
	tool := p.paint(text.Bold, e.Tool())
	failure := p.paint(text.Red, failureNote(e))
	took := p.faint(formatMillis(e.DurationMS))
	switch e.Event {
	case audit.EventExecute:
		code := ""
		if !p.whole() {
			code = text.Abridge(e.Code, excerptLen)
		}
		label = map[bool]string{false: "script", true: "dry run"}[e.DryRun]
		return label, text.Bold, []string{text.Escape(code), text.Escape(string(e.Params)), p.faint(cutNote(e.Cut)), p.faint(after("from ", e.Client))}
	case audit.EventSaved:
		return "saved", text.Bold, []string{text.Escape(e.Subject), p.params(e)}
	case audit.EventCall:
		return e.Type, typeColors[e.Type], []string{tool, p.params(e), p.paint(text.Green, after("approved by ", approver(e)))}
	case audit.EventResult:
		label, color = outcomeLabel(e.Outcome, "  ok", "  ")
		return label, color, []string{text.Escape(e.Tool()), took, p.faint(formatBytes(e.WorkerBytes)), failure}
	case audit.EventApproval:
		color = text.Red
		if e.Answer == audit.Approved {
			color = text.Green
		}
		return "approval", color, []string{tool, p.paint(color, approvalNote(e)), took}
	case audit.EventDenied:
		return "denied", text.Red, []string{tool, p.params(e), p.paint(text.Red, e.Reason)}
	case audit.EventDone:
		label, color = outcomeLabel(e.Outcome, "done", "")
		return label, color, []string{doneNote(e), took, failure}
	case audit.EventCounter:
		return e.Action, text.Faint, []string{p.faint(fmt.Sprintf("%d × %s in %s", e.Count, e.Category, e.Layer))}
	case audit.EventForward:
		return "to model", text.Faint, []string{p.faint(e.Host + e.Path), p.faint(e.Model)}
	case audit.EventContent:
		content := e.Content
		if !p.whole() {
			content = text.Abridge(content, excerptLen)
		}
		return "given", text.Faint, []string{p.faint(content)}
	case audit.EventReached, audit.EventRefused:
		return e.Event, map[bool]string{true: text.Red}[e.Failed()], []string{p.paint(text.Bold, e.Service), text.Escape(e.Host), p.faint(e.Reason)}
	case audit.EventSetup:
		return "set-up", text.Yellow, []string{p.paint(text.Bold, e.Subject+" "+e.Action), text.Escape(text.Shorten(e.Detail, excerptLen)), p.faint(setupNote(e))}
	case audit.EventLost:
		return "lost", text.Red, []string{p.paint(text.Red, lostNote(int64(e.Count)))}
	case audit.EventRequest:
		_, color = outcomeLabel(e.Outcome, "", "")
		return "model", color, []string{text.Escape(e.Path), strconv.Itoa(e.Status), took, text.Escape(e.Message)}
	case audit.EventRecovered:
		return "recovered", text.Yellow, []string{"dropped an unfinished line after a crash", p.faint(cutNote(e.Cut))}
	case audit.EventUnreadable:
		return "damaged", text.Red, []string{text.Escape(e.Message)}
	}
	return e.Event, "", []string{p.faint(text.Shorten(string(e.Stored()), excerptLen))}
}

func lostNote(count int64) string {
	return plural(count, "record") + " that could not be written"
}

func outcomeLabel(outcome audit.Outcome, success, indent string) (label, color string) {
	if outcome == audit.Succeeded {
		return success, text.Green
	}
	return indent + string(outcome), text.Red
}

func (p *printer) params(e *audit.Entry) string {
	params := e.ParamsText()
	if !p.whole() {
		params = text.Shorten(params, excerptLen)
	}
	return text.Escape(params) + p.faint(after(" ", cutNote(e.Cut)))
}

// In valid JSON these can stand only between values, where an escape would break it.
var blanks = strings.NewReplacer("\t", " ", "\r", " ")

// asJSON returns the stored line, with escapes for the characters that JSON allows and a terminal would obey.
func asJSON(e *audit.Entry) string {
	line := e.Stored()
	if e.Event == audit.EventUnreadable {
		line, _ = json.Marshal(e.Record) // only strings are set
	}
	return text.Escape(blanks.Replace(string(line)))
}

// paint escapes and colours. All text of a record passes through it.
func (p *printer) paint(color, s string) string { return text.Paint(p.Color, color, text.Escape(s)) }

func (p *printer) faint(s string) string { return p.paint(text.Faint, s) }
