package pii

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// A span is a value in a text.
type span struct {
	start, end int
	kind       kind
	recalled   bool // known from earlier in the conversation
}

// A masker does the work of one call, or of one conversation.
type masker struct {
	*Engine
	audit   bool
	memory  *memory // nil outside a conversation
	counts  counts
	scanner scanner
	decoder jsontext.Decoder
}

// Cutting a value out can expose a neighbour that was glued to it or to a
// misleading word, so the text beside it is read again, this often at most.
const maxRounds = 8

func (m *masker) text(text string) string {
	spans := m.find(text, "")
	if len(spans) == 0 {
		return text
	}
	out := m.appendMasked(make([]byte, 0, len(text)+len(spans)*tokenOverhead), text, text, spans)
	return unsafe.String(unsafe.SliceData(out), len(out)) // nothing else refers to out, so it needs no copy
}

// tokenOverhead is roughly how much longer a token is than its value.
const tokenOverhead = 48

// find returns the values to replace in text, in order. key is the JSON key
// that the text belongs to, if any.
func (m *masker) find(text, key string) []span {
	var spans []span
	var pieces [][2]int // the text between tokens
	from := 0
	for t, ok := nextToken(text, 0); ok; t, ok = nextToken(text, t.end) {
		held, authentic := m.keys.open(t)
		switch {
		case m.audit && (held.flags&flagSecret != 0 || m.rules.isSecret(t.category)):
			// A damaged token is redacted too: it might be repaired.
			k, known := m.rules.kindOf(t.category)
			if !known || !m.rules.categories[k].secret {
				k = kindSensitiveField
			}
			spans = append(spans, span{start: t.start, end: t.end, kind: k})
		case !authentic:
			continue // or anything could be smuggled through in a token's clothes
		case m.memory != nil:
			m.remember(held)
		}
		pieces, from = append(pieces, [2]int{from, t.start}), t.end
	}
	if from == 0 {
		spans = m.settle(text, 0, len(text), key, 0)
	} else {
		for _, piece := range append(pieces, [2]int{from, len(text)}) {
			spans = append(spans, m.settle(text, piece[0], piece[1], "", 0)...)
		}
	}
	if m.memory != nil {
		for _, s := range spans {
			m.memory.add(text[s.start:s.end], s.kind)
		}
		for _, piece := range append(pieces, [2]int{from, len(text)}) {
			spans = m.memory.recall(spans, text[:piece[1]], piece[0])
		}
	}
	return disjoint(spans)
}

// settle returns the values in text[from:to], including those that a second
// masking would find.
func (m *masker) settle(text string, from, to int, key string, round int) []span {
	if from == to || round == maxRounds {
		return nil
	}
	m.scanner.table.cutOpen = from > 0 && !is(text[from-1], lineEnd)
	spans := m.scanner.scan(m.rules, text[from:to], key)
	if len(spans) == 0 {
		return nil
	}
	for i := range spans {
		spans[i].start += from
		spans[i].end += from
	}
	spans = slices.Clone(m.applyRules(text, spans, round == 0))

	gap := from
	for i, n := 0, len(spans); n > 0 && i <= n; i++ {
		end := to
		if i < n {
			end = spans[i].start
		}
		// A value bears on its own line and those beside it, so text[head:tail] cannot change.
		head, tail := gap, end
		if i > 0 {
			head = lineEndAfter(text[:end], lineEndAfter(text[:end], gap))
		}
		if i < n && head < end {
			tail = lineStartBefore(text, head, lineStartBefore(text, head, end))
		}
		if tail <= head {
			head, tail = end, end
		}
		spans = append(spans, m.settle(text, gap, head, "", round+1)...)
		spans = append(spans, m.settle(text, tail, end, "", round+1)...)
		if i < n {
			gap = spans[i].end
		}
	}
	return spans
}

// lineEndAfter returns the end of the first line from at on that is not empty.
func lineEndAfter(text string, at int) int {
	at = skip(text, at, space)
	if i := strings.IndexAny(text[at:], "\r\n"); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// lineStartBefore returns the start of the last line in text[from:to] that is not empty.
func lineStartBefore(text string, from, to int) int {
	return from + strings.LastIndexAny(strings.TrimRight(text[from:to], " \t\r\n"), "\r\n") + 1
}

// applyRules returns the spans that are to be replaced, and can count those that only pass.
func (m *masker) applyRules(text string, spans []span, count bool) []span {
	var passed []span
	spans = slices.DeleteFunc(spans, func(s span) bool {
		c := &m.rules.categories[s.kind]
		switch {
		case m.rules.allows(s.kind, text[s.start:s.end]):
			return true
		case m.audit:
			return c.mode == modeOff && !c.secret
		case c.mode == modeLog && count:
			passed = append(passed, s)
		}
		return c.mode != modeTokenize
	})
	for _, s := range disjoint(passed) {
		m.counts.add(m.rules.categories[s.kind].name, Passed, 1)
	}
	return disjoint(spans)
}

// disjoint orders spans and resolves overlaps. The first and longest wins, and
// a later one keeps what it has beyond that.
func disjoint(spans []span) []span {
	if len(spans) < 2 {
		return spans
	}
	rank := func(s span) kind {
		if s.recalled {
			return -1 // a value keeps the token that the model already knows
		}
		return s.kind
	}
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.end-a.end, int(rank(a)-rank(b)))
	})
	kept := spans[:1]
	for _, s := range spans[1:] {
		end := kept[len(kept)-1].end
		// What is left of an overlapped address is a host name.
		if s.start >= end || s.end > end && s.kind != kindEmail {
			s.start = max(s.start, end)
			kept = append(kept, s)
		}
	}
	return kept
}

// appendMasked appends raw with tokens in place of the spans, which lie in
// text. raw is either text, or the inside of the JSON string that spells it.
func (m *masker) appendMasked(dst []byte, raw, text string, spans []span) []byte {
	places := spans
	if len(raw) != len(text) {
		places = slices.Clone(spans)
		jsonEscapes.locate(raw, places)
	}
	nested := nesting{text: text}
	done := 0
	for i, s := range spans {
		quotes := nested.quotesFor(s)
		if quotes != "" && len(raw) != len(text) {
			quotes = strings.Repeat(`\`, 2*len(quotes)-1) + `"`
		}
		dst = append(dst, raw[done:places[i].start]...)
		dst = m.appendValue(dst, s.kind, text[s.start:s.end], quotes)
		done = places[i].end
	}
	return append(dst, raw[done:]...)
}

// appendValue appends the token of a value. A JSON number comes with the quotes that its token needs.
func (m *masker) appendValue(dst []byte, k kind, value, quotes string) []byte {
	c := &m.rules.categories[k]
	dst = append(dst, quotes...)
	if c.secret && m.audit {
		return append(dst, "["+c.name+":REDACTED]"+quotes...)
	}
	held := sealed{category: c.name, value: value}
	if c.secret {
		held.flags |= flagSecret
	}
	if quotes != "" {
		held.flags |= flagNumber
	}
	m.counts.add(c.name, Tokenized, 1)
	return append(m.keys.appendToken(dst, held), quotes...)
}
