package gitlab

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// maxTail is how much of the end of a log is kept while it streams by.
const maxTail = 1 << 20

type jobLog struct {
	Log       string `json:"log"`
	Lines     int    `json:"lines"`
	Truncated bool   `json:"truncated" jsonschema:"earlier output exists; up to the last 1 MiB can be had with more lines"`
}

// A tail is a writer that keeps the last maxTail bytes.
type tail struct {
	kept    []byte
	written int
}

func (t *tail) Write(data []byte) (int, error) {
	t.written += len(data)
	if t.kept = append(t.kept, data...); len(t.kept) > 2*maxTail {
		t.kept = t.kept[:copy(t.kept, t.kept[len(t.kept)-maxTail:])]
	}
	return len(data), nil
}

// decoration matches what a runner adds for GitLab's viewer.
var decoration = text.Pattern(strings.Join([]string{
	`section_(?:start|end):\d+:[\w.-]+(?:\[[^\]]*\])?\r`, // folding marks
	`\x1b\[[0-?]*[ -/]*[@-~]`,                            // colours and cursor moves
	`\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)`,                  // titles and links
	`\x1b[ -/]*[0-~]`,                                    // other escapes
}, "|"))

// lineHead matches a runner's timestamp, the stream, and a + if the line goes on from that stream's last one.
var lineHead = text.Pattern(`^\d{4}-\d\d-\d\dT[\d:.]+Z ([0-9a-f]{2}[OE])([ +])`)

// wholeLines puts together what a runner wrote in pieces, since masking would not
// recognise half a value. In a log that is cut, pieces without their start are dropped.
func wholeLines(log string, cut bool) []string {
	var pieces [][]string
	last := map[string]int{}
	for line := range strings.SplitSeq(log, "\n") {
		head := lineHead().FindStringSubmatch(line)
		if head == nil {
			pieces = append(pieces, []string{line})
			continue
		}
		text, stream, continues := line[len(head[0]):], head[1], head[2] == "+"
		if i, started := last[stream]; continues && started {
			pieces[i] = append(pieces[i], text)
		} else if !continues || !cut {
			last[stream], pieces = len(pieces), append(pieces, []string{text})
		}
	}
	return kit.Each(pieces, func(line []string) string { return strings.Join(line, "") })
}

// log returns the last lines as a terminal would have left them.
func (t *tail) log(limit int) jobLog {
	kept, cut := t.kept[max(0, len(t.kept)-maxTail):], t.written > maxTail
	if _, whole, ok := bytes.Cut(kept, []byte("\n")); cut && ok && len(whole) > 0 {
		kept = whole // half a line could be half a secret, which nothing would recognise
	}
	var lines []string
	for _, raw := range slices.Backward(wholeLines(string(kept), cut)) {
		line := strings.TrimRight(decoration().ReplaceAllString(raw, ""), "\r")
		line = line[strings.LastIndexByte(line, '\r')+1:] // a progress bar overwrites itself
		line = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) && r != '\t' {
				return -1
			}
			return r
		}, line)
		if line == "" && (len(lines) == 0 || strings.Contains(raw, "section_")) {
			continue
		}
		if len(lines) == limit {
			cut = true
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return jobLog{Log: strings.Join(lines, "\n"), Lines: len(lines), Truncated: cut}
}
