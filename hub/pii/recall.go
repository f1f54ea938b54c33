package pii

import (
	"slices"

	"speedwave/hub/pii/internal/detect"
)

// learn has a value masked wherever it recurs, if this masker does that for its category.
func (m *masker) learn(value string, k detect.Kind) {
	if !m.remembers && !m.rules.categories[k].Readable {
		return
	}
	if m.known == nil {
		m.known = new(detect.Known)
	}
	m.known.Add(value, k)
}

// remember learns the value of a token, unless the rules now let it pass.
func (m *masker) remember(held sealed) {
	if k, hidden := m.rules.hides(held); hidden {
		m.learn(held.value, k)
	}
}

// observe remembers the values of the tokens in text.
func (m *masker) observe(text string) {
	for t, ok := nextToken(text, 0); ok; t, ok = nextToken(text, t.end) {
		if held, authentic := m.keys.open(t); authentic {
			m.remember(held)
		}
	}
}

// recall adds the known values in text to the spans that were detected there. It drops the spans that change nothing,
// which only keep it out of their text.
func (m *masker) recall(peeled detect.Text, spans []detect.Span) []detect.Span {
	text := peeled.Written
	if !m.known.Empty() {
		if recalled := m.applyRules(text, m.known.Recall(peeled), false); len(recalled) > 0 {
			spans = detect.Disjoint(append(spans, outside(recalled, m.untouchable(text, spans))...))
		}
	}
	return slices.DeleteFunc(spans, func(s detect.Span) bool { return s.Replacement == text[s.Start:s.End] })
}

// untouchable returns the places of the tokens in text, and of the spans that have their replacement already.
func (m *masker) untouchable(text string, spans []detect.Span) (places []detect.Span) {
	for t, ok := nextToken(text, 0); ok; t, ok = nextToken(text, t.end) {
		if _, authentic := m.keys.open(t); authentic {
			places = append(places, detect.Span{Start: t.start, End: t.end})
		}
	}
	for _, s := range spans {
		if s.Replacement != "" {
			places = append(places, s)
		}
	}
	return detect.Disjoint(places)
}

// outside returns the spans that overlap none of the places. Both are in order.
func outside(spans, places []detect.Span) []detect.Span {
	return slices.DeleteFunc(spans, func(s detect.Span) bool {
		for len(places) > 0 && places[0].End <= s.Start {
			places = places[1:]
		}
		return len(places) > 0 && places[0].Start < s.End
	})
}
