package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"speedwave/compose/project"
	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

// terminal is where all output and all questions go. Much of what it prints was
// written by a worker or a third party, so it spells out control characters.
type terminal struct {
	in       *os.File
	out, err *os.File
	lines    *bufio.Reader
	mu       sync.Mutex
}

func newTerminal() *terminal {
	return &terminal{in: os.Stdin, out: os.Stdout, err: os.Stderr, lines: bufio.NewReader(os.Stdin)}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func hasColor(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(file)
}

func paint(file *os.File, color, s string) string { return text.Paint(hasColor(file), color, s) }

func (t *terminal) write(file *os.File, label, format string, args []any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintln(file, label+text.EscapeLines(fmt.Sprintf(format, args...)))
}

// printf prints one line of a result.
func (t *terminal) printf(format string, args ...any) { t.write(t.out, "", format, args) }

// notef tells the user something that is no part of the result.
func (t *terminal) notef(format string, args ...any) { t.write(t.err, "", format, args) }

// Step announces work that takes a while.
func (t *terminal) Step(format string, args ...any) {
	t.write(t.err, paint(t.err, text.Faint, "... "), format, args)
}

// Warn reports something that needs attention.
func (t *terminal) Warn(format string, args ...any) {
	t.write(t.err, paint(t.err, text.Yellow, "warning: "), format, args)
}

func (t *terminal) fail(err error) {
	t.write(t.err, paint(t.err, text.Red, "speedwave: "), "%v", []any{err})
}

// printData prints text unchanged for a program, and harmlessly for a person.
func (t *terminal) printData(data string) {
	if isTerminal(t.out) {
		data = text.EscapeLines(data)
	}
	fmt.Fprintln(t.out, data)
}

func (t *terminal) printJSON(value any) error {
	encoded, err := mcpwire.AppendJSON(nil, value)
	if err == nil {
		_, err = t.out.Write(append(encoded, '\n'))
	}
	return err
}

// table prints rows in aligned columns.
func (t *terminal) table(rows [][]string) {
	columns := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = text.Escape(cell)
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush()
}

func (t *terminal) printDiff(title, diff string) {
	fmt.Fprintln(t.out, paint(t.out, text.Bold, text.Escape(title)))
	for line := range strings.Lines(text.EscapeLines(diff)) {
		if color := map[byte]string{'+': text.Green, '-': text.Red}[line[0]]; color != "" {
			line = paint(t.out, color, line)
		}
		fmt.Fprint(t.out, line)
	}
}

// interactive reports whether a person can be asked.
func (t *terminal) interactive() bool { return isTerminal(t.in) && isTerminal(t.err) }

// ask reads one line. A hidden answer is not echoed.
func (t *terminal) ask(ctx context.Context, question string, hidden bool) (string, error) {
	prompt := text.EscapeLines(question) + " "
	read := func() (string, error) {
		fmt.Fprint(t.err, prompt)
		return t.lines.ReadString('\n')
	}
	if hidden {
		// Raw before the prompt shows, so that not even a quick paste is echoed.
		state, err := term.MakeRaw(int(t.in.Fd()))
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(int(t.in.Fd()), state) }()
		read = func() (string, error) {
			return term.NewTerminal(struct {
				io.Reader
				io.Writer
			}{t.lines, t.err}, "").ReadPassword(prompt)
		}
	}
	answer, err := interruptible(ctx, read)
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		fmt.Fprint(t.err, "\r\n") // the terminal may still be raw
		err = cmp.Or(ctx.Err(), errors.New("no answer was given"))
	}
	return strings.TrimSpace(answer), err
}

// interruptible returns when ctx ends, and leaves work behind that takes no context and needs no clearing up.
func interruptible[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-done:
		return value, err
	}
}

// askFor gets a setting or a secret that a worker needs.
func (c *call) askFor(name, help string, secret bool) (string, error) {
	value, err := c.ask(c.ctx, fmt.Sprintf("%s (%s):", name, help), secret)
	if err == nil && secret {
		if value, err = project.ReadSecret(strings.NewReader(value)); err != nil {
			err = fmt.Errorf("secret %s: %w", name, err)
		}
	}
	return value, err
}

var errDeclined = errors.New("nothing was changed")

// confirm returns nil if the command has --yes, or the user says yes.
func (c *call) confirm(question string) error {
	if c.flags.Bool("yes") {
		return nil
	}
	if !c.interactive() {
		return fmt.Errorf("%w: there is no terminal to ask on; pass --yes to agree", errDeclined)
	}
	answer, err := c.ask(c.ctx, question+" [y/N]", false)
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return errDeclined
	}
	return err
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }
