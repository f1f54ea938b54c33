package pii

import "strings"

// A scanner reads a text once, through a sieve, and calls a detector where a
// value of its kind could be. Each detector returns the offset to go on from.
// The spans that they propose may overlap, and know nothing of the rules' modes.
type scanner struct {
	rules *ruleSet
	text  string
	key   string // the JSON key that the text belongs to
	spans []span
	depth int // of percent-decoding

	buffer *numberBuffer

	// What has been read already, so that no detector reads a long run twice.
	authorityEnd, encodedEnd, keyEnd, valueEnd int

	// The last number found lends its labels to the next one in a list.
	listEnd    int
	listLabels labels
	table      table
}

// maxPercentDepth allows for a URL in the query of another.
const maxPercentDepth = 2

// layers are taken off a text before it is scanned, so that no detector need know how it was saved or shown.
var layers = [...]escaping{wideText, lineEnds, colourCodes, nestedEscapes}

// scan proposes the values in text. They are valid until the scanner is used again.
func (s *scanner) scan(rules *ruleSet, text, key string) []span {
	var encoded [len(layers)]string
	plain := text
	for i, layer := range layers {
		encoded[i], plain = plain, layer.decode(plain)
	}
	*s = scanner{rules: rules, text: plain, key: key, spans: s.spans[:0], buffer: s.buffer, table: table{cutOpen: s.table.cutOpen}}
	s.run()
	for i := len(layers) - 1; i >= 0 && len(s.spans) > 0; i-- {
		layers[i].locate(encoded[i], s.spans)
	}
	if isSecretMember(key, text) {
		s.found(kindSensitiveField, 0, len(text))
	} else if isCredentialHeader(key) {
		s.text, s.valueEnd = text, 0
		s.headerValue(key, 0)
	}
	return rules.match(s.spans, text, true)
}

func (s *scanner) run() {
	places, done := sift(s.text), 0
	for at, patterns := places.next(); patterns != 0; at, patterns = places.next() {
		if at >= done {
			done = s.inspect(at, patterns)
		}
	}
	if s.rules.categories[kindIP].mode != modeOff {
		s.addresses()
	}
	s.spans = s.rules.match(s.spans, s.text, false)
}

// inspect hands a place to the detectors whose patterns match there.
func (s *scanner) inspect(at int, patterns uint8) int {
	switch c := s.text[at]; {
	case patterns&sieveNumber != 0:
		return s.number(at)
	case c == '@':
		return s.email(at)
	case c == ':' && strings.HasPrefix(s.text[at:], "://"):
		return s.authority(at + len("://"))
	case c == ':' && strings.HasSuffix(s.text[:at], "data"):
		return s.dataURL(at + 1)
	case c == ':' && isBotToken(s.text, at):
		return s.found(kindAPIKey, skipBack(s.text, at, digit), at+1+botSecretLength)
	case c == ':' || c == '=':
		return s.assignment(at)
	case c == '>':
		return s.element(at)
	case c == '%':
		return s.percent(at)
	case c == '-':
		return s.dashes(at)
	}
	if patterns&sieveIBAN != 0 {
		if end := s.iban(at); end > at {
			return end
		}
	}
	if patterns >= sieveLongWords {
		if end := s.apiKey(at); end > at {
			return end
		}
	}
	s.announced(at)
	return at
}

// dataURL passes over the binary content of the data URL whose media type begins at start.
func (s *scanner) dataURL(start int) int {
	end := skip(s.text, start, base64Std|hyphen|dot)
	if !strings.HasPrefix(s.text[end:], ";base64,") {
		return s.assignment(start - 1)
	}
	return skip(s.text, end+len(";base64,"), base64Std)
}

func (s *scanner) found(k kind, start, end int) int {
	s.spans = append(s.spans, span{start: start, end: end, kind: k})
	return end
}

// percent scans the decoded form of the URL or form data around an escape.
func (s *scanner) percent(at int) int {
	if !isPercentEscape(s.text, at) {
		return at + 1
	}
	if at >= s.encodedEnd && s.depth < maxPercentDepth {
		start, end := at, at
		for start > s.encodedEnd && !is(s.text[start-1], space|quote) {
			start--
		}
		for end < len(s.text) && !is(s.text[end], space|quote) && s.text[end] != '\\' {
			end++
		}
		s.encodedEnd = end
		encoded := s.text[start:end]
		inner := scanner{rules: s.rules, text: percentEscapes.decode(encoded), key: s.key, buffer: s.buffer, depth: s.depth + 1}
		inner.run()
		percentEscapes.locate(encoded, inner.spans)
		for _, found := range inner.spans {
			s.found(found.kind, start+found.start, start+found.end)
		}
	}
	return at + 3
}
