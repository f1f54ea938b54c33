package pii

import "speedwave/hub/pii/internal/detect"

// maxValues bounds the values in one request to a model, and in one text that enters or leaves a script. With more, the
// masked text would be too large for either checkpoint, and finding that out would take gigabytes.
var maxValues = 1_500_000

// ErrTooMany is for a text with more values than can be masked.
var ErrTooMany = detect.ErrTooMany

// boundedJSON is [masker.json], but stops early with ErrTooMany.
func (m *masker) boundedJSON(doc []byte, key string) (masked []byte, err error) {
	defer m.unbind(func() { masked, err = nil, ErrTooMany })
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
	if values > 0 && m.scanner.Limit > 0 && m.admit != nil && !m.admit(values) {
		panic(ErrTooMany)
	}
}

// Pace has the turn ask admit before it works on more values, each of which takes memory. A refusal is ErrTooMany.
func (t *Turn) Pace(admit func(values int) bool) { t.conversation.masker.admit = admit }
