package detect

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"strings"
)

// A Span is a value in a text.
type Span struct {
	Start, End int
	// Replacement, if set, is the text to put in the span's place, and Kind means nothing.
	Replacement string
	Kind        Kind
	// preferred has this span win over another with the same bounds. It is set for a known value, which must keep its
	// token, and for a number under a heading, as the words before that belong to other columns.
	preferred bool
}

// A Scanner proposes the values in a text. It keeps its buffers from one text to the next, so it is not safe for
// concurrent use.
type Scanner struct {
	// Categories are those of [Builtin], perhaps in other modes, and then the project's own.
	Categories []Category
	Limit      Limit
	pass

	// What [Scanner.Read] has learnt of the whole text.
	whole         Text
	byPlace       []Span // in order
	numberColumns bool   // a table has a column of identifiers

	records recordReader
	// number is the one being read. Its storage serves all the numbers of all texts.
	number number
	// firstSearch is the first category with a pass of its own, so that a short text need not look at those before it.
	firstSearch int
}

// A Limit is the most values that a text may have, or 0 for any number.
type Limit int

// ErrTooMany is what [Limit.Check] panics with, as a finder has no other way to stop all that called it.
var ErrTooMany = errors.New("it holds too many values to mask; send or ask for a smaller part")

// Check panics if there are more values than the limit allows.
func (l Limit) Check(values int) {
	if l > 0 && values > int(l) {
		panic(ErrTooMany)
	}
}

// A pass is the state of one reading of a text.
type pass struct {
	text  string
	key   string // the JSON key that the text belongs to
	kind  Kind   // of the row whose finder is running
	spans []Span
	depth int // of percent-decoding

	// What has been read already, so that no finder reads a long run twice.
	authorityEnd, encodedEnd, keyEnd, valueEnd int

	nameEnd int // of the last name found in a sentence, which may begin a list

	// The last number found lends its labels to the next one in a list.
	listEnd    int
	listLabels labels

	target     target
	arrayDepth int    // in how many strings the array of rows lies that is being read
	column     labels // of the cell that is being read
}

// maxPercentDepth allows for a URL in the query of another.
const maxPercentDepth = 2

func (s *Scanner) begin(text, key string) {
	spans := s.spans[:0]
	s.pass = pass{}
	s.text, s.key, s.spans = text, key, spans
}

// An Outline has what the structure of a JSON document says about its strings and numbers, in their order.
type Outline struct {
	members []member
	cells   []Span // under a row of headings
}

// Outline reads the records and the arrays of arrays of a JSON document, which is the value of key.
func (s *Scanner) Outline(doc, key string) Outline {
	if byteAt(doc, 0) == '"' && senseOf(key) == noSense {
		return Outline{}
	}
	s.begin(doc, "")
	members := s.records.outlineOf(s, senseOf(key))
	s.readArrays(0) // those inside a string are read with that string
	return Outline{members, slices.Clone(Disjoint(s.spans))}
}

// A Place is what a document says about one of its literals. The zero value says nothing.
type Place struct {
	key    sense
	inCell bool
	kind   Kind // of the cell
}

// Next returns the place of the document's next literal, which lies between start and end.
func (o *Outline) Next(start, end int) (p Place) {
	for ; len(o.members) > 0 && o.members[0].start <= start; o.members = o.members[1:] {
		if o.members[0].start == start {
			p.key = o.members[0].key
		}
	}
	for ; len(o.cells) > 0 && o.cells[0].End <= end; o.cells = o.cells[1:] {
		if o.cells[0].Start >= start && !p.inCell {
			p.inCell, p.kind = true, o.cells[0].Kind
		}
	}
	return p
}

// Read begins a text, and finds the values that a key, a heading or a layout marks. It takes all of the text with its
// tokens, as records and tables reach across them.
func (s *Scanner) Read(text Text, at Place) {
	s.whole, s.byPlace, s.numberColumns = text, s.byPlace[:0], false
	if at.inCell {
		s.byPlace = append(s.byPlace, Span{End: len(text.Written), Kind: at.kind})
	} else if at.key != noSense || hasLayout(text.Plain) {
		decoded := text.Without(percentEscapes)
		s.begin(decoded.Plain, "")
		s.placed(member{at.key, 0, len(s.text), true})
		s.records.readAll(s, at.key)
		decoded.locateAll(s.spans)
		s.byPlace = append(s.byPlace, Disjoint(s.spans)...)
	}
	s.begin(text.Plain, "")
	if s.readTables(); len(s.spans) > 0 {
		text.locateAll(s.spans)
		s.byPlace = append(s.byPlace, s.spans...)
		slices.SortFunc(s.byPlace, func(a, b Span) int { return a.Start - b.Start })
	}
}

// Resume goes back to a text that was read before, for a second look at pieces of it.
func (s *Scanner) Resume(text Text) { s.whole, s.byPlace = text, s.byPlace[:0] }

// Scan proposes the values in a piece of the text as it was written, which is the value of a JSON key unless key is
// empty. The spans may overlap, may be of a category that is off, and are valid until the next call.
func (s *Scanner) Scan(from, to int, key string) []Span {
	piece := s.whole
	if to-from < len(piece.Written) {
		piece = Peel(piece.Written[from:to])
	}
	s.begin(piece.Plain, key)
	s.run()
	piece.locateAll(s.spans)

	s.text, s.valueEnd = piece.Written, 0
	if isSecretMember(key, s.text) || isNamedKey(key, s.text) {
		s.foundOf(SensitiveField, 0, len(s.text))
	} else if isCredentialHeader(key) {
		s.headerValue(key, 0)
	}
	s.search(true)
	for i := range s.spans {
		s.spans[i].Start += from
		s.spans[i].End += from
	}
	first := sort.Search(len(s.byPlace), func(i int) bool { return s.byPlace[i].Start >= from })
	for i := first; i < len(s.byPlace) && s.byPlace[i].Start < to; i++ {
		if s.byPlace[i].End <= to {
			s.spans = append(s.spans, s.byPlace[i])
		}
	}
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
	cues := sieve.cues[s.text[at]][byteAt(s.text, at+1)%cueBuckets]
	for i := range cues {
		c := &cues[i]
		end := at + len(c.text)
		if end == at+1 || byteAt(s.text, end-1) == c.text[len(c.text)-1] && s.text[at:end] == c.text {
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
	s.Limit.Check(len(s.spans))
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
		start := skipBackUntil(s.text, s.encodedEnd, at, space|quote)
		s.encodedEnd = skipUntil(s.text, at, space|quote|backslash)
		decoded, outer := Verbatim(s.text[start:s.encodedEnd]).Without(percentEscapes), s.pass
		s.pass = pass{text: decoded.Plain, key: s.key, depth: s.depth + 1}
		s.run()
		inner := s.spans
		s.pass = outer
		for _, found := range inner {
			s.foundOf(found.Kind, start+decoded.Locate(found.Start), start+decoded.Locate(found.End))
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
	rank := func(s Span) int {
		if s.preferred {
			return -1
		}
		return int(s.Kind)
	}
	slices.SortFunc(spans, func(a, b Span) int {
		if a.Start != b.Start {
			return a.Start - b.Start
		}
		return cmp.Or(b.End-a.End, rank(a)-rank(b))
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
