package pii

import (
	"cmp"
	"slices"
	"strings"
)

// A Conversation masks the parts of one request to a model, in order. A value
// that was detected, or whose token appeared, is masked wherever it recurs,
// with or without the words that identified it. Later parts never change the
// masking of earlier ones. It is not safe for concurrent use.
type Conversation struct {
	masker masker
	tally  *Tally
}

// NewConversation returns a conversation that knows no value yet.
func (e *Engine) NewConversation(tally *Tally) *Conversation {
	return &Conversation{masker: masker{Engine: e, memory: new(memory)}, tally: tally}
}

// MaskJSON masks the next part as Engine.MaskJSON does, and remembers its values.
func (c *Conversation) MaskJSON(part []byte) ([]byte, error) { return c.MaskMember("", part) }

// MaskMember is MaskJSON for the value of a key, which may say what the value is.
func (c *Conversation) MaskMember(key string, value []byte) ([]byte, error) {
	masked, err := c.masker.json(value, key)
	c.tally.merge(c.masker.counts)
	c.masker.counts = c.masker.counts[:0]
	return masked, err
}

// Observe remembers the values of the tokens in a part that must stay as it is.
func (c *Conversation) Observe(part []byte) {
	text := string(part)
	for t, ok := nextToken(text, 0); ok; t, ok = nextToken(text, t.end) {
		if held, authentic := c.masker.keys.open(t); authentic {
			c.masker.remember(held)
		}
	}
}

// remember notes the value of a token, unless the rules now let it pass.
func (m *masker) remember(held sealed) {
	k, known := m.rules.kindOf(held.category)
	if known && m.rules.categories[k].mode == modeTokenize && !m.rules.allows(k, held.value) {
		m.memory.add(held.value, k)
	}
}

const (
	shortestRecalled = 6
	filterBits       = 16
)

// A memory finds known values in one pass, however many there are: a bit
// filter on each position's first bytes rules out nearly all of them.
type memory struct {
	kinds    map[string]kind
	outlines map[string][]outline // of the values with these first bytes, longest first
	filter   [1 << filterBits / 64]uint64
}

// An outline is enough of a value to rule it out without a look-up.
type outline struct {
	length int
	last   byte
}

func (m *memory) add(value string, k kind) {
	if _, known := m.kinds[value]; known || isOrdinary(value) {
		return
	}
	if m.kinds == nil {
		m.kinds, m.outlines = map[string]kind{}, map[string][]outline{}
	}
	value = strings.Clone(value) // or it would hold on to all of its text
	m.kinds[value] = k
	head := value[:shortestRecalled]
	own := outline{len(value), value[len(value)-1]}
	order := func(a, b outline) int { return cmp.Or(b.length-a.length, cmp.Compare(a.last, b.last)) }
	if at, found := slices.BinarySearchFunc(m.outlines[head], own, order); !found {
		m.outlines[head] = slices.Insert(m.outlines[head], at, own)
	}
	var window uint64
	for _, c := range []byte(head) {
		window = window<<8 | uint64(c)
	}
	bit := filterBit(window)
	m.filter[bit/64] |= 1 << (bit % 64)
}

// filterBit hashes the last shortestRecalled bytes of a window.
func filterBit(window uint64) uint64 {
	return (window << (64 - 8*shortestRecalled)) * 0x9e3779b97f4a7c15 >> (64 - filterBits)
}

// recall appends the places of known values in text[from:].
func (m *memory) recall(spans []span, text string, from int) []span {
	if m.kinds == nil {
		return spans
	}
	var window uint64
	for i := from; i < len(text); i++ {
		window = window<<8 | uint64(text[i])
		bit := filterBit(window)
		start := i + 1 - shortestRecalled
		if m.filter[bit/64]&(1<<(bit%64)) == 0 || start < from {
			continue
		}
		for _, o := range m.outlines[text[start:i+1]] {
			if start+o.length > len(text) || text[start+o.length-1] != o.last {
				continue
			}
			if k, known := m.kinds[text[start:start+o.length]]; known {
				from = start + o.length
				spans = append(spans, span{start: start, end: from, kind: k, recalled: true})
				break
			}
		}
	}
	return spans
}

// isOrdinary reports whether a value is too short or common to stand for
// itself: a password "postgres" must not hide every mention of the database.
func isOrdinary(value string) bool {
	const longestWord, shortestNumber = 12, 7
	switch {
	case len(value) < shortestRecalled:
		return true
	case only(value, digit):
		return len(value) < shortestNumber
	}
	return len(value) <= longestWord && only(value, letter) && (only(value[1:], lower) || value == strings.ToUpper(value))
}
