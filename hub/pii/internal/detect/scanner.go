package detect

import (
	"cmp"
	"slices"
	"strings"
)

// A Span is a value in a text.
type Span struct {
	Start, End int
	Kind       Kind
	// Replacement, if set, is the text to put in the span's place, and Kind means nothing.
	Replacement string
	recalled    bool // by [Known]
	headed      bool // a number that the heading of its column names
}

// A Scanner proposes the values in a text. It keeps its buffers from one text to the next, so it is not safe for
// concurrent use.
type Scanner struct {
	// Categories are those of [Builtin], perhaps in other modes, and then the project's own.
	Categories []Category

	text  string
	key   string // the JSON key that the text belongs to
	kind  Kind   // of the row whose finder is running
	spans []Span
	depth int // of percent-decoding

	// number is the one being read. Its storage serves all the numbers of all texts.
	number *number
	// firstSearch skips the leading categories that have no pass to run, which spares short texts the look at them.
	firstSearch int

	// What has been read already, so that no finder reads a long run twice.
	authorityEnd, encodedEnd, keyEnd, valueEnd int

	nameEnd int // of the last name found in a sentence, which may begin a list

	// The last number found lends its labels to the next one in a list.
	listEnd    int
	listLabels labels

	target     target
	tables     tables
	arrayDepth int    // in how many strings the array of rows lies that is being read
	column     labels // of the cell that is being read
}

// maxPercentDepth allows for a URL in the query of another.
const maxPercentDepth = 2

// layers are taken off a text before it is scanned, so that no finder need know how it was saved or shown.
var layers = [...]Escaping{wideText, lineEnds, colourCodes, nestedEscapes}

// A peeled text is one with its layers taken off.
type peeled struct {
	encoded [len(layers)]string // the text before each
	plain   string
}

func (p *peeled) peel(text string) {
	for i, layer := range layers {
		p.encoded[i], text = text, layer.Decode(text)
	}
	p.plain = text
}

// locate moves spans from the plain text to the text as it was written.
func (p *peeled) locate(spans []Span) {
	for i := len(layers) - 1; i >= 0 && len(spans) > 0; i-- {
		layers[i].Locate(p.encoded[i], spans)
	}
}

// Scan proposes the values in whole[from:to], which is the value of a JSON key unless key is empty. The spans may
// overlap, may be of a category that is off, and are valid until the next call.
func (s *Scanner) Scan(whole string, from, to int, key string) []Span {
	var view peeled
	text := whole[from:to]
	if len(text) == len(whole) || whole != s.tables.whole {
		view.peel(whole)
		s.readTables(whole, &view)
	}
	if len(text) < len(whole) {
		view.peel(text)
	}
	*s = Scanner{Categories: s.Categories, spans: s.spans[:0], number: s.number, firstSearch: s.firstSearch, tables: s.tables}
	s.text, s.key = view.plain, key
	s.run()
	view.locate(s.spans)

	s.text, s.valueEnd = text, 0
	if isSecretMember(key, text) || isNamedKey(key, text) {
		s.foundOf(SensitiveField, 0, len(text))
	} else if isCredentialHeader(key) {
		s.headerValue(key, 0)
	}
	s.search(true)
	for i := range s.spans {
		s.spans[i].Start += from
		s.spans[i].End += from
	}
	s.spans = s.tables.appendWithin(s.spans, from, to)
	return s.spans
}

func (s *Scanner) run() {
	sieve, done := theSieve(), 0
	for at, patterns := range sieve.places(s.text) {
		if at >= done {
			done = s.inspect(at, patterns, sieve)
		}
	}
	s.prose()
	s.search(false)
}

// inspect offers a place to the finders whose cues stand there, and returns where to go on.
func (s *Scanner) inspect(at int, patterns uint8, sieve *sieve) int {
	switch c := s.text[at]; {
	case patterns&sieveNumber != 0:
		return s.readNumber(at)
	case c == '%':
		return s.percent(at)
	case c == ':' && strings.HasSuffix(s.text[:at], "data"):
		if end := dataURLEnd(s.text, at); end > at {
			return end
		}
	case patterns&sieveCode != 0:
		for k := range s.Categories {
			if find := s.Categories[k].code; find != nil {
				s.kind = Kind(k)
				if next := find(s, at, at+len("AB12")); next > at {
					return next
				}
			}
		}
	}
	cues := sieve.cues[s.text[at]]
	for i := range cues {
		c := &cues[i]
		if end := at + len(c.text); byteAt(s.text, end-1) == c.text[len(c.text)-1] && s.text[at:end] == c.text {
			s.kind = c.kind
			if next := c.find(s, at, end); next > at {
				return next
			}
		}
	}
	return at
}

// search runs the passes of the categories that have their own. A secret is needed even when it is off, for the log.
func (s *Scanner) search(asWritten bool) {
	for k := s.firstSearch; k < len(s.Categories); k++ {
		if c := &s.Categories[k]; c.search == nil || c.Mode == Off && !c.Secret {
			if k == s.firstSearch {
				s.firstSearch++
			}
		} else if c.asWritten == asWritten {
			s.kind = Kind(k)
			c.search(s)
		}
	}
}

// found reports a value of the category whose finder is running, and returns its end.
func (s *Scanner) found(start, end int) int { return s.foundOf(s.kind, start, end) }

func (s *Scanner) foundOf(k Kind, start, end int) int {
	s.spans = append(s.spans, Span{Start: start, End: end, Kind: k})
	return end
}

// dataURLEnd returns the end of the binary content of the data URL whose colon is at colon, or else colon.
func dataURLEnd(text string, colon int) int {
	end := skip(text, colon+1, base64Std|hyphen|dot)
	if !strings.HasPrefix(text[end:], ";base64,") || strings.HasPrefix(text[colon:], "://") {
		return colon
	}
	return skip(text, end+len(";base64,"), base64Std)
}

// percent scans the decoded form of the URL or form data around an escape.
func (s *Scanner) percent(at int) int {
	if !isPercentEscape(s.text, at) {
		return at + 1
	}
	if at >= s.encodedEnd && s.depth < maxPercentDepth {
		start, end := at, at
		for start > s.encodedEnd && !is(s.text[start-1], space|quote) {
			start--
		}
		for end < len(s.text) && !is(s.text[end], space|quote|backslash) {
			end++
		}
		s.encodedEnd = end
		encoded := s.text[start:end]
		inner := Scanner{Categories: s.Categories, key: s.key, number: s.number, depth: s.depth + 1}
		inner.text = percentEscapes.Decode(encoded)
		inner.run()
		percentEscapes.Locate(encoded, inner.spans)
		for _, found := range inner.spans {
			s.foundOf(found.Kind, start+found.Start, start+found.End)
		}
	}
	return at + 3
}

// Disjoint orders spans and resolves overlaps. The first and longest wins, and
// a later one keeps what it has beyond that.
func Disjoint(spans []Span) []Span {
	if len(spans) < 2 {
		return spans
	}
	rank := func(s Span) Kind {
		if s.recalled {
			return -1 // a value keeps the token that the model already knows
		} else if s.headed {
			return 0 // the words before a cell belong to other columns
		}
		return s.Kind
	}
	slices.SortFunc(spans, func(a, b Span) int {
		return cmp.Or(a.Start-b.Start, b.End-a.End, int(rank(a)-rank(b)))
	})
	kept := spans[:1]
	for _, s := range spans[1:] {
		end := kept[len(kept)-1].End
		// What is left of an overlapped e-mail address is a host name.
		if s.Start >= end || s.End > end && s.Kind != Email {
			s.Start = max(s.Start, end)
			kept = append(kept, s)
		}
	}
	return kept
}
