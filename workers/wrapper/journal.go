package wrapper

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/rs/zerolog"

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
	eachLine(output, maxLogLine, j.note, func(_, _ []byte) { j.noteTooLong() })
}

func (j *journal) noteTooLong() {
	j.log.Warn().Msgf("the server printed a line of more than %d KiB, which is left out", maxLogLine>>10)
}

func (j *journal) note(line []byte) {
	if len(line) > maxLogLine {
		j.noteTooLong()
		return
	}
	text := j.scrubber.Text(plain(string(line)))
	if strings.TrimSpace(text) == "" {
		return
	}
	j.log.Info().Str("from", "server").Msg(text)
	// Node ends a crash with a stack and the error's fields, all indented,
	// which would push out the message.
	if text[0] == ' ' || text == "}" {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.last = append(j.last[max(0, len(j.last)+1-keptLines):], text)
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

var colour = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`) })

// plain keeps a line from steering the terminal that shows it.
func plain(line string) string {
	return strings.TrimRight(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, colour().ReplaceAllString(line, "")), " ")
}

// edge is how much of each end of an overlong line is kept.
const edge = 128

// eachLine passes the lines of r to line, which may keep them. Of one longer
// than limit, it holds on to no more than the two ends, for overlong.
func eachLine(r io.Reader, limit int, line func([]byte), overlong func(head, tail []byte)) {
	reader := bufio.NewReaderSize(r, 64<<10)
	var text, head []byte
	for {
		chunk, err := reader.ReadSlice('\n')
		if len(text)+len(chunk) > cap(text) {
			text = slices.Grow(text, len(text)+len(chunk)) // append grows a large slice by only a quarter
		}
		text = append(text, chunk...)
		if len(text) > limit && head == nil {
			head = bytes.Clone(text[:edge])
		}
		if head != nil {
			text = bytes.Clone(text[len(text)-edge:])
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case head != nil:
			overlong(head, text)
		case len(text) > 0:
			line(text)
		}
		if err != nil {
			return
		}
		text, head = nil, nil
	}
}
