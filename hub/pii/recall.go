package pii

import (
	"slices"
	"strings"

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
	if strings.ContainsAny(value, "\"\\") { // a reply under a JSON schema comes back so
		m.known.Add(escapeJSON(value), k)
	}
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
		recalled := m.applyRules(text, m.known.Recall(peeled, m.scanner.Limit), false)
		if recalled = onlyNew(recalled, spans); len(recalled) > 0 {
			m.count(len(recalled))
			spans = detect.Disjoint(append(spans, recalled...))
			m.scanner.Resume(peeled)
			spans = detect.Disjoint(m.settleBeside(spans, text, 0, spans, recalled, 0))
		}
	}
	return slices.DeleteFunc(spans, func(s detect.Span) bool { return s.Replacement == text[s.Start:s.End] })
}

// onlyNew returns the recalled spans less those that were detected alike, or overlap a span that has its replacement
// already. Both lists are in order.
func onlyNew(recalled, detected []detect.Span) []detect.Span {
	return slices.DeleteFunc(recalled, func(r detect.Span) bool {
		for len(detected) > 0 && detected[0].End <= r.Start {
			detected = detected[1:]
		}
		for _, d := range detected {
			if d.Start >= r.End {
				break
			} else if d.Replacement != "" || d.Start <= r.Start && r.End <= d.End && d.Kind == r.Kind {
				return true
			}
		}
		return false
	})
}
