package pii

import (
	"slices"
	"strings"
	"unsafe"

	"speedwave/hub/pii/internal/detect"
)

// A masker does the work of one call, or of one conversation.
type masker struct {
	*Engine
	audience audience
	script   *Script       // for forScript
	known    *detect.Known // the values that are masked wherever they recur; nil while there are none
	// remembers has all values become known, also those of tokens. Otherwise only the readable ones do.
	remembers  bool
	marksClear bool // see [Engine.AuditContent]
	tally      *Tally
	scanner    detect.Scanner
	values     int // how many it has found that are to be replaced
	proposals  int // how many values the scanner has proposed, whatever the rules made of them
	admit      Admit
	refusal    error // of admit
}

// An audience is whom a text is masked for.
type audience int

const (
	forModel  audience = iota
	forScript          // which cannot pass on what it is given, except through masking or to a worker
	forLog             // see [Engine.AuditText]
)

// Replacing one value can make the next one recognisable, as when an address and a card number have no space between
// them. So the text beside each value is scanned again, this many times at most.
const maxRounds = 8

// text masks a text, which is the value of a JSON key unless key is empty.
func (m *masker) text(text, key string) string {
	peeled := detect.Peel(text)
	spans := m.recall(peeled, m.detect(peeled, key, detect.Place{}))
	if len(spans) == 0 {
		return text
	}
	out := m.appendMasked(make([]byte, 0, len(text)+len(spans)*tokenOverhead), detect.Verbatim(text), spans)
	return unsafe.String(unsafe.SliceData(out), len(out)) // nothing else refers to out, so it needs no copy
}

// tokenOverhead is roughly how much longer a token is than its value.
const tokenOverhead = 56

// detect returns the values that a text itself or its place shows to be such, in order, and learns them.
func (m *masker) detect(peeled detect.Text, key string, place detect.Place) (spans []detect.Span) {
	m.scanner.Categories = m.rules.categories
	m.scanner.Read(peeled, place)
	text, from := peeled.Written, 0
	for t, ok := nextToken(text, 0); ok; t, ok = nextToken(text, t.end) {
		held, authentic := m.keys.open(t)
		// Unless it changes below, the token replaces itself, which keeps later passes out of it.
		span := detect.Span{Start: t.start, End: t.end, Replacement: text[t.start:t.end]}
		switch {
		case m.audience == forLog && (held.flags&flagSecret != 0 || m.rules.isSecret(t.category)):
			// The log keeps no token of a secret, not even a damaged one, which somebody might repair.
			k, known := m.rules.kindOf(t.category)
			if !known || !m.rules.categories[k].Secret {
				k = detect.SensitiveField
			}
			span.Kind, span.Replacement = k, ""
		case !authentic && !t.isAlias():
			continue // it only looks like a token, so it may hold a value and is scanned like any other text
		case authentic && m.audience == forScript:
			span.Replacement = m.script.meaning(held)
		case authentic && m.remembers:
			m.remember(held)
		}
		key = "" // it describes the whole text, not a piece
		spans, from = append(m.settle(spans, text, from, t.start, key, 0), span), t.end
	}
	spans = m.settle(spans, text, from, len(text), key, 0)
	for _, s := range spans {
		if s.Replacement == "" && !strings.Contains(text[s.Start:s.End], mark) {
			m.learn(text[s.Start:s.End], s.Kind)
		}
	}
	return m.encoded(text, key, detect.Disjoint(spans))
}

// settle appends the values in text[from:to], including those that a second masking would find.
func (m *masker) settle(spans []detect.Span, text string, from, to int, key string, round int) []detect.Span {
	if from == to || round == maxRounds {
		return spans
	}
	found := m.scanner.Scan(from, to, key)
	if len(found) == 0 {
		return spans
	}
	m.proposals += len(found)
	first := len(spans)
	spans = append(spans, m.applyRules(text, found, round == 0)...)
	m.count(len(spans) - first)
	return m.settleBeside(spans, text[:to], from, spans[first:], spans[first:], round)
}

// settleBeside appends the values that show in text[from:] beside the fresh ones among all its values.
func (m *masker) settleBeside(spans []detect.Span, text string, from int, all, fresh []detect.Span, round int,
) []detect.Span {
	follows := false
	for _, s := range all {
		for len(fresh) > 0 && fresh[0].End <= s.Start {
			fresh = fresh[1:]
		}
		isFresh := len(fresh) > 0 && fresh[0].Start < s.End
		spans = m.settleGap(spans, text[:s.Start], from, follows, isFresh, round)
		from, follows = s.End, isFresh
	}
	return m.settleGap(spans, text, from, follows, false, round)
}

// settleGap scans text[from:] again where it follows a value, and where it precedes one.
func (m *masker) settleGap(spans []detect.Span, text string, from int, follows, precedes bool, round int,
) []detect.Span {
	head, tail := from, len(text)
	if follows {
		head = detect.ReachAfter(text, from)
	}
	if precedes && head < tail {
		tail = head + detect.ReachBefore(text[head:])
	}
	if tail <= head {
		head, tail = len(text), len(text)
	}
	return m.settle(m.settle(spans, text, from, head, "", round+1), text, tail, len(text), "", round+1)
}

const space = " \t\r\n\f"

// applyRules returns the spans that are to be replaced. With count, it tallies those that pass in log mode.
func (m *masker) applyRules(text string, spans []detect.Span, count bool) []detect.Span {
	var passed []detect.Span
	spans = slices.DeleteFunc(spans, func(s detect.Span) bool {
		c, value := &m.rules.categories[s.Kind], text[s.Start:s.End]
		switch {
		case m.rules.allows(s.Kind, value):
			return true
		case m.audience == forLog:
			return c.Mode == detect.Off && !c.Secret
		case m.audience == forScript && (c.Readable && c.Mode != detect.Off || !c.Secret && m.script.spelled[value]):
			m.script.meet(value, s.Kind)
			return true
		case c.Mode == detect.Log && count:
			passed = append(passed, s)
		}
		return c.Mode != detect.Tokenize
	})
	for _, s := range detect.Disjoint(passed) {
		m.tally.add(m.rules.categories[s.Kind].Name, Passed, 1)
	}
	return detect.Disjoint(spans)
}

// appendMasked appends a text as it was written, with tokens in place of the spans of its plain form. The two differ
// only for the inside of a JSON string with escapes.
func (m *masker) appendMasked(dst []byte, text detect.Text, spans []detect.Span) []byte {
	nested := detect.Nesting{Text: text.Plain}
	done := 0
	for _, s := range spans {
		dst = append(dst, text.Written[done:text.Locate(s.Start)]...)
		done = text.Locate(s.End)
		if s.Replacement != "" {
			dst = append(dst, s.Replacement...)
			continue
		}
		quotes := nested.QuotesFor(s)
		if quotes != "" && len(text.Written) != len(text.Plain) {
			quotes = strings.Repeat(`\`, 2*len(quotes)-1) + `"`
		}
		dst = m.appendValue(dst, s.Kind, text.Plain[s.Start:s.End], quotes)
	}
	return append(dst, text.Written[done:]...)
}

// appendValue appends the token of a value. A JSON number comes with the quotes that its token needs.
func (m *masker) appendValue(dst []byte, k detect.Kind, value, quotes string) []byte {
	c := &m.rules.categories[k]
	dst = append(dst, quotes...)
	if c.Secret && m.audience == forLog {
		return append(dst, "["+c.Name+":REDACTED]"+quotes...)
	}
	if m.marksClear {
		dst = append(dst, clearMark...)
	}
	held := sealed{category: c.Name, value: value}
	if c.Secret {
		held.flags |= flagSecret
	}
	if quotes != "" {
		held.flags |= flagNumber
	}
	m.tally.add(c.Name, Tokenized, 1)
	if m.audience == forScript {
		return append(m.script.appendHandle(dst, held), quotes...)
	}
	return append(m.keys.appendToken(dst, held), quotes...)
}
