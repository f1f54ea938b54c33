package audit

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/segmentio/encoding/json"
)

// A Verdict is what [Verify] found in one log.
type Verdict struct {
	Log Log `json:"log"`
	// First and Last number the records that are in order; Last is 0 if none is.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// Hash is that of the last record. Kept somewhere else, it pins the log up
	// to there even against someone who can rewrite the folder.
	Hash string `json:"hash,omitempty"`
	// Unfinished is set when the log ends in part of a line, as after a crash.
	Unfinished bool `json:"unfinished,omitempty"`
	// Break is nil for an intact log.
	Break *Break `json:"break,omitempty"`
}

// A Break is the first place where a log differs from what was written.
type Break struct {
	// Seq is the number of the first record that is not as it was written.
	Seq  uint64 `json:"seq"`
	File string `json:"file"`
	// Line counts from 1, and is 0 if the break is in no line.
	Line    int    `json:"line,omitempty"`
	Problem string `json:"problem"`
}

func (v Verdict) String() string {
	switch b := v.Break; {
	case b != nil && b.Line > 0:
		return fmt.Sprintf("%s: BROKEN at %s line %d: %s", v.Log, b.File, b.Line, b.Problem)
	case b != nil:
		return fmt.Sprintf("%s: BROKEN at %s: %s", v.Log, b.File, b.Problem)
	}
	text := fmt.Sprintf("%s: no records", v.Log)
	if v.Last > 0 {
		text = fmt.Sprintf("%s: intact, %s, last hash %s", v.Log, span(v.First, v.Last), v.Hash)
	}
	if v.Unfinished {
		text += "; an unfinished line follows, which the next start drops"
	}
	return text
}

// VerifyOptions change what counts as a break.
type VerifyOptions struct {
	// Pruned accepts a log whose oldest files were deleted on purpose.
	Pruned bool
}

// Verify checks the chain of each log in dir, also while it is being written.
// The error is for a log that cannot be read; a broken one has a Break.
func Verify(dir string, opts VerifyOptions) ([]Verdict, error) {
	var verdicts []Verdict
	for _, log := range logs {
		c := chain{files: filesIn(dir, log), pruned: opts.Pruned, verdict: Verdict{Log: log}}
		if err := c.walk(); err != nil {
			return nil, fmt.Errorf("verify %s: %w", log, err)
		}
		verdicts = append(verdicts, c.verdict)
	}
	return verdicts, nil
}

// A chain is the state of one walk through a log.
type chain struct {
	files
	pruned  bool
	verdict Verdict
	// vouched is the position in the head file, at that of the last good record, and before that record's line.
	vouched, at position
	before      line
}

func (c *chain) walk() (err error) {
	// The head is read first: it never runs ahead of the files.
	vouched, headErr := c.readHead()
	if headErr != nil && !errors.Is(headErr, errDamagedHead) {
		return headErr
	}
	c.vouched = vouched
	v := c.view()
	defer func() { err = cmp.Or(v.close(), err) }()
	for l := range v.lines(oldestFirst) {
		if l.unfinished {
			c.verdict.Unfinished = true
		} else if c.verdict.Break, err = c.step(v, l); err != nil || c.verdict.Break != nil {
			return err
		}
	}
	switch next := c.at.Seq + 1; {
	case headErr != nil:
		c.verdict.Break = breakAt(line{path: c.path("head")}, next, "the head file is damaged, so records after %d may be missing", c.at.Seq)
	case vouched.Seq >= next && (!c.pruned || c.verdict.First > 0):
		c.verdict.Break = breakAt(line{path: c.active()}, next, "%s removed from the end", were(next, vouched.Seq))
	}
	return nil
}

// step checks that l is the record that follows c.at, and moves on to it.
func (c *chain) step(v *view, l line) (*Break, error) {
	want := c.at.Seq + 1
	var got Link
	if json.Unmarshal(l.text, &got) != nil || got.Seq == 0 {
		return breakAt(l, want, "record %d was damaged, or a line was put before it", want), nil
	}
	if !intact(l.text) {
		return breakAt(l, want, "record %d was edited", want), nil
	}
	if got.Version > formatVersion {
		return nil, newerFormat(l.path, got.Version)
	}
	start := c.verdict.First == 0
	if start && c.pruned {
		want = cmp.Or(v.oldest, got.Seq)
		c.at.Seq = want - 1
	}
	switch {
	case start && got.Seq == want && want > 1: // the record before it was pruned
	case got.Seq < want:
		return breakAt(l, want, "record %d is repeated or out of order; record %d should stand here", got.Seq, want), nil
	case got.Seq > want:
		return c.gap(v, l, got.Seq), nil
	case got.Prev != c.at.prev() && start:
		return breakAt(l, want, "record %d was edited", want), nil
	case got.Prev != c.at.prev():
		return breakAt(c.before, c.at.Seq, "record %d was edited or replaced: record %d was written after a different one", c.at.Seq, want), nil
	}
	at := positionOf(got.Seq, l.text)
	if at.Seq == c.vouched.Seq && at != c.vouched {
		return breakAt(l, at.Seq, "record %d was edited, or the records up to it were rewritten: the head file has another hash", at.Seq), nil
	}
	c.verdict.First, c.verdict.Last, c.verdict.Hash = cmp.Or(c.verdict.First, at.Seq), at.Seq, at.Hash
	c.at, c.before = at, l
	return nil, nil
}

// gap tells a record that was moved from one that was removed.
func (c *chain) gap(v *view, here line, found uint64) *Break {
	want := c.at.Seq + 1
	for l := range v.lines(oldestFirst) {
		var other Link
		if json.Unmarshal(l.text, &other) == nil && other.Seq == want {
			return breakAt(here, want, "record %d was reordered: it should stand here, and is at %s line %d", want, filepath.Base(l.path), l.number)
		}
	}
	b := breakAt(here, want, "%s removed", were(want, found-1))
	if want == 1 && !c.pruned {
		b.Problem += "; if old files were deleted on purpose, verify with --pruned"
	}
	return b
}

func breakAt(l line, seq uint64, format string, args ...any) *Break {
	return &Break{Seq: seq, File: filepath.Base(l.path), Line: l.number, Problem: fmt.Sprintf(format, args...)}
}

func span(first, last uint64) string {
	if first == last {
		return fmt.Sprintf("record %d", first)
	}
	return fmt.Sprintf("records %d to %d", first, last)
}

func were(first, last uint64) string {
	if first == last {
		return span(first, last) + " was"
	}
	return span(first, last) + " were"
}
