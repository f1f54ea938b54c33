package wrapper

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
	"speedwave/workers/kit"
)

const (
	maxLogLine = 64 << 10
	// The hub cuts a message at 500 characters, so the quotation has to be short.
	maxQuoted = 340
	keptLines = 8
)

// journal logs what a child prints besides its messages, and remembers the
// last of it, which is usually the reason why it ended.
type journal struct {
	log      zerolog.Logger
	scrubber *kit.Scrubber

	mu   sync.Mutex
	last []string
}

func (j *journal) copyFrom(output io.Reader) {
	lines := bufio.NewReaderSize(output, maxLogLine)
	for err := error(nil); err == nil; {
		var line mcpwire.Line
		line, err = mcpwire.ReadLine(lines, maxLogLine, nil)
		j.note(line.Text) // the ends of a dropped line are too long as well
	}
}

func (j *journal) note(line []byte) {
	if len(line) > maxLogLine {
		j.log.Warn().Msgf("the server printed a line of more than %d KiB, which is left out", maxLogLine>>10)
		return
	}
	// A secret is looked for both before and after the line's characters are changed.
	said := j.scrubber.Text(plain(j.scrubber.Text(string(line))))
	if said == "" {
		return
	}
	j.log.Info().Str("from", "server").Msg(said)
	// Node ends a crash with a stack and the error's fields, all indented,
	// which would push out the message.
	if said[0] == ' ' || said == "}" {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.last = append(j.last[max(0, len(j.last)+1-keptLines):], said)
}

// withOutput adds the child's last words to err.
func (j *journal) withOutput(err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.last) == 0 {
		return err
	}
	quoted := []rune(strings.Join(j.last, " | "))
	if len(quoted) > maxQuoted {
		quoted = append([]rune("…"), quoted[len(quoted)-maxQuoted:]...)
	}
	return fmt.Errorf("%w; its last output: %s", err, string(quoted))
}

var colour = text.Pattern(`\x1b\[[0-9;?]*[A-Za-z]`)

// plain keeps a line from steering the terminal that shows it.
func plain(line string) string {
	return text.EscapeLines(strings.TrimRight(colour().ReplaceAllString(line, ""), " \t\r\n"))
}
