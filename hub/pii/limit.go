package pii

import (
	"cmp"

	"speedwave/hub/pii/internal/detect"
)

// maxValues bounds the values in one request to a model, and in one text that enters or leaves a script. With more, the
// masked text would be too large for either checkpoint, and finding that out would take gigabytes.
var maxValues = 1_500_000

// ErrTooMany is for a text with more values than can be masked.
var ErrTooMany = detect.ErrTooMany

// boundedJSON is [masker.json], but stops early with ErrTooMany, or with the error of its [Admit].
func (m *masker) boundedJSON(doc []byte, key string) (masked []byte, err error) {
	defer m.unbind(func() { masked, err = nil, cmp.Or(m.refusal, ErrTooMany) })
	m.scanner.Limit = detect.Limit(maxValues)
	return m.json(doc, key)
}

// boundedText is [masker.text], but stops early with a line that says why.
func (m *masker) boundedText(text string) (masked string) {
	defer m.unbind(func() { masked = "[the text is held back: " + ErrTooMany.Error() + "]" })
	m.scanner.Limit = detect.Limit(maxValues)
	return m.text(text, "")
}

// unbind is deferred to lift the limit. It calls exceeded if that has stopped the masking.
func (m *masker) unbind(exceeded func()) {
	m.scanner.Limit = 0
	if cause := recover(); cause == any(ErrTooMany) {
		m.scanner = detect.Scanner{}
		exceeded()
	} else if cause != nil {
		panic(cause)
	}
}

func (m *masker) count(values int) {
	m.values += values
	m.scanner.Limit.Check(m.values)
	if values > 0 && m.scanner.Limit > 0 && m.admit != nil {
		if m.refusal = m.admit(values * valueCost); m.refusal != nil {
			panic(ErrTooMany) // which unbind catches
		}
	}
}

// valueCost is the memory of a value that is being masked: its token, its alias or handle, and its place in the search.
const valueCost = 400

// Admit is asked for the bytes that more values will take, before they are masked. Its error stops the masking.
type Admit func(bytes int) error

// Pace has the turn ask admit as it masks.
func (t *Turn) Pace(admit Admit) { t.masker.admit = admit }
