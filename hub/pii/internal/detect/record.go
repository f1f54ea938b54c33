package detect

import (
	"slices"
	"strings"
)

// A record is an object, a list, an element or an indented block. Its key and its members say whose "name" it has.
type record struct {
	parent  sense  // of its key
	subject sense  // of its "value": the parent, unless a member such as "field" names another
	keys    uint32 // the senses of its members, as bits
	closer  byte   // that ends it: '}', ']', or '>' for an element; 0 for a block
	indent  int    // of the line that begins a block, doubled, and one more for an item of a list
	waiting int    // where its members begin in [recordReader.waiting]
}

func (r *record) has(keys ...sense) bool {
	return slices.ContainsFunc(keys, func(k sense) bool { return r.keys&(1<<k) != 0 })
}

// A recordReader follows the records of JSON, YAML, XML, headers and source code at once, in one pass. It refuses
// nothing, as a text may be cut off, numbered, or hold several of them.
type recordReader struct {
	*Scanner
	open    []record
	floor   int      // the record of the string being read, which nothing inside that string closes
	waiting []member // whose sense is known once their record is complete
	indent  int      // of the current line

	outlining bool // the text is a JSON document, whose strings are read later
	outline   []member
}

// deepestRecord bounds the records that are open, as brackets in a text need not match.
const deepestRecord = 64

// outlineOf returns the strings and numbers of a JSON document that have a sense, in order.
func (r *recordReader) outlineOf(s *Scanner, key sense) []member {
	r.outline, r.outlining = nil, true
	r.readAll(s, key)
	r.outlining = false
	slices.SortFunc(r.outline, func(a, b member) int { return a.start - b.start })
	return r.outline
}

// readAll reads the scanner's text, which is the value of a key.
func (r *recordReader) readAll(s *Scanner, key sense) {
	r.Scanner = s
	r.push(noSense, 0) // for members that still wait when the text ends
	r.read(0, len(r.text), key)
	r.closeTo(0)
}

// hasLayout reports whether a text may hold a key or a layout. A URL, a time or an e-mail address alone does not.
func hasLayout(text string) bool {
	for at := skipUntil(text, 0, layoutMark); at < len(text); at = skipUntil(text, at+1, layoutMark) {
		isPlain := text[at] == ':' && (byteAt(text, at+1) == '/' || isTimeColon(text, at)) ||
			text[at] == '@' && at > 0 && only(text[:at], base64URL|dot)
		if !isPlain {
			return true
		}
	}
	return false
}

// isTimeColon recognises the colon in a time, in a place in a file, and before a hash.
func isTimeColon(text string, at int) bool {
	return is(byteAt(text, at-1), digit) && !is(byteAt(text, at+1), space)
}

// read reads a text, or the inside of a string in it.
func (r *recordReader) read(from, to int, key sense) {
	whole, floor, indent := r.text, r.floor, r.indent
	text := whole[:to]
	r.text, r.floor = text, len(r.open)
	r.push(key, 0)
	at := r.line(from)
	if at == 0 && is(byteAt(text, 0), quote) {
		at = r.quoted(anyValue, 0)
	}
	for {
		kinds := recordMark
		if r.top().closer == ']' {
			kinds |= quote // the items of a list have no key before them
		}
		if at = skipUntil(text, at, kinds); at >= len(text) {
			break
		}
		at = r.mark(from, at)
	}
	r.closeTo(r.floor)
	r.text, r.floor, r.indent = whole, floor, indent
}

// mark reads the punctuation at at, and returns where to go on.
func (r *recordReader) mark(from, at int) int {
	text, top := r.text, r.top()
	switch c := text[at]; c {
	case '\n', softBreak:
		return r.line(at + 1)
	case ':', '=':
		return r.assigned(from, at)
	case '{', '[':
		key := noSense
		if c == '{' {
			key = senseOf(text[max(from, skipBack(text, at, letter)):at]) // User{Name: …}
		}
		if strings.HasPrefix(text[at:], "[EMAIL:") {
			r.nameBefore(from, at)
		} else if key == noSense && (top.closer == ']' || at == from) {
			key = top.subject
		}
		r.push(key, c+2) // in ASCII, a closing bracket is two after the opening one
	case '}', ']':
		r.close(c)
	case '"', '\'':
		if among(byteAt(text, skipBack(text, at, space|backslash)-1), "[,") { // it begins an item
			return r.quoted(anyValue, at)
		}
	case '<':
		return r.tag(from, at)
	case '>':
		if byteAt(text, at-1) == '/' {
			r.close('>')
		}
	case '@':
		if start := localPartStart(text, at); start < at && is(byteAt(text, at+1), alnum) {
			r.nameBefore(from, start)
		} else if strings.HasPrefix(text[at:], "@author ") {
			r.bare(somebody, at+len("@author "), "")
		}
	}
	return at + 1
}

// line closes the blocks that end before the line at start, and returns where its content begins.
func (r *recordReader) line(start int) int {
	text := r.text
	content := len(text) - len(afterGutter(text[start:]))
	at := skip(text, content, blank)
	if at == len(text) || is(text[at], lineEnd) {
		r.settle(r.top()) // an empty line ends a run of headers
		return at
	}
	r.indent = 2 * (at - content)
	item := (text[at] == '-' || text[at] == '*') && byteAt(text, at+1) == ' '
	if item {
		r.indent++
	}
	for len(r.open) > r.floor+1 && r.top().closer == 0 && r.top().indent >= r.indent {
		r.closeTo(len(r.open) - 1)
	}
	inBlock := len(r.open) > r.floor+1 && r.top().closer == 0
	if item {
		r.push(r.top().subject, 0)
		at = skip(text, at+1, blank)
		r.indent = 2 * (at - content)
	}
	if inBlock && r.top().subject != noSense {
		if is(byteAt(text, at), quote) && item {
			return r.quoted(anyValue, at)
		}
		r.bare(anyValue, at, "")
	}
	return r.layout(at, content > start && text[content-1] == '\t')
}

// assigned reads the member whose ":" or "=" is at at.
func (r *recordReader) assigned(from, at int) int {
	text, next := r.text, at+1
	switch after := byteAt(text, next); {
	case after == ':' || after == '/' || after == '=' && text[at] == '=':
		return next + 1
	case text[at] == ':' && isTimeColon(text, at),
		strings.HasPrefix(text[skip(text, next, backslash):], `":`), // within a key
		text[at] == '=' && (after == 0 || is(after, lineEnd)):       // the end of base64
		return next
	case after == '>' || after == '=':
		next++
	}
	name, inQuotes := keyBefore(text[max(from, at-LongestKey):at], text[at] == ':')
	if name == "" || name[len(name)-1] == ']' && !strings.Contains(name, "[") ||
		inQuotes && len(name) > len("A:TOKEN_123456789012") && holdsToken(name) {
		return next
	}
	key := senseOf(name)
	r.top().keys |= 1 << key
	if strings.HasPrefix(text[next:], "** ") {
		next += len("**")
	}
	next = skip(text, next, blank)
	switch c := byteAt(text, next+backslashesAt(text, next)); {
	case is(c, quote):
		return r.quoted(key, next+backslashesAt(text, next))
	case (c == '{' || c == '[') && !strings.HasPrefix(text[next:], "[EMAIL:"):
		r.push(r.inherited(key), c+2)
		return next + 1
	case text[at] == ':' && (is(c, lineEnd) || c == '|' || c == '>'):
		if !inQuotes && is(name[0], lower) && strings.Contains(name, " ") {
			key = noSense // Python's "if users:"
		}
		r.push(r.inherited(key), 0)
	case key == noSense:
	case text[at] == '=':
		r.bare(key, next, "&;:\"")
	case inQuotes || r.top().closer == '}' && key > postal || r.top().closer == ']':
		r.bare(key, next, ",}]")
	default:
		r.bare(key, next, "};")
	}
	return next
}

// keyBefore returns the key that lead ends with. With spaced, one without quotes may have several words.
func keyBefore(lead string, spaced bool) (key string, inQuotes bool) {
	lead = strings.TrimSuffix(lead[:skipBack(lead, len(lead), blank)], "**")
	if last := len(lead) - 1; is(byteAt(lead, last), quote) {
		end := skipBack(lead, last, backslash)
		return lead[strings.LastIndexByte(lead[:end], lead[last])+1 : end], true
	}
	set := base64URL | dot | foreign
	if spaced {
		set |= blank
	}
	return lead[skip(lead, skipBack(lead, len(lead), set), blank):], false
}

// inherited returns the sense of a record's key, which for one such as "nodes" is that of the record around it.
func (r *recordReader) inherited(key sense) sense {
	if subject := r.top().subject; key == anyValue || key == party && subject != noSense {
		return subject
	}
	return key
}

// quoted reads the string whose opening quote is at at, which may hold records of its own.
func (r *recordReader) quoted(key sense, at int) int {
	text, end := r.text, closingQuote(r.text, at, at+1)
	next := min(end+1, len(text))
	if end < len(text) {
		end = max(at+1, end-backslashesBefore(text, at))
	}
	if lineEnd := indexFrom(text[:end], at, '\n'); lineEnd < end {
		end, next = lineEnd, lineEnd
	}
	r.take(member{key, at + 1, end, true})
	if !r.outlining && hasLayout(text[at+1:end]) && len(r.open) < 2*deepestRecord {
		r.read(at+1, end, r.inherited(key))
	}
	return next
}

// bare reads a value without quotes, which ends with its line, at one of stops, at a comment or before the next key.
func (r *recordReader) bare(key sense, start int, stops string) {
	text, end := r.text, start
	for ; end < len(text) && !is(text[end], lineEnd) && !among(text[end], stops); end++ {
		if end-start > longestPlaced || text[end] == '=' || text[end] == ':' && byteAt(text, end+1) == ' ' {
			end = max(start, strings.LastIndexAny(text[start:end], " ,")+start)
			break
		}
		if text[end] == '#' && byteAt(text, end+1) == ' ' {
			break
		}
	}
	r.take(member{key, start, max(start, len(strings.TrimRight(text[:end], " ,"))), false})
}

// tag reads the tag of XML that may begin at at.
func (r *recordReader) tag(from, at int) int {
	text := r.text
	if byteAt(text, at+1) == '/' {
		start, opener := max(from, at-longestPlaced), byte('>')
		content, isCDATA := strings.CutSuffix(text[start:at], "]]>")
		if isCDATA {
			opener = '['
		}
		if i := strings.LastIndexByte(content, opener); i >= 0 && r.top().closer == '>' {
			r.take(member{anyValue, start + i + 1, start + len(content), true})
		}
		r.close('>')
		return at + 1
	}
	start, end := at+1, skip(text, at+1, base64URL|foreign)
	if byteAt(text, end) == ':' { // a namespace
		start, end = end+1, skip(text, end+1, base64URL|foreign)
	}
	if c := byteAt(text, end); !is(byteAt(text, at+1), letter) || c != '>' && !is(c, space) {
		return at + 1
	}
	key := senseOf(text[start:end])
	r.top().keys |= 1 << key
	r.push(r.inherited(key), '>')
	return end
}

// take reports a member, or keeps it until its record is complete.
func (r *recordReader) take(m member) {
	if (m.key == subject || m.key == anyName) && m.end-m.start <= LongestKey {
		// A person's surname may be Brand, so only a member such as "type" says that the record is a thing's.
		named := senseOf(r.text[m.start:m.end])
		if named != noSense && named < anyName && (named != thing || m.key == subject) {
			r.top().subject = named
		}
	}
	if m.key < anyName {
		r.report(m)
	} else {
		r.waiting = append(r.waiting, m)
	}
}

func (r *recordReader) report(m member) {
	switch {
	case m.key == noSense || m.key > document:
	case r.outlining:
		r.outline = append(r.outline, m)
	default:
		r.placed(m)
	}
}

func (r *recordReader) top() *record { return &r.open[len(r.open)-1] }

func (r *recordReader) push(key sense, closer byte) {
	if len(r.open) > r.floor+deepestRecord {
		r.closeTo(r.floor + 1)
	}
	opened := record{parent: key, subject: key, closer: closer, indent: r.indent, waiting: len(r.waiting)}
	r.open = append(r.open, opened)
}

// close ends the last record that closer ends. If there is none, the text began inside it.
func (r *recordReader) close(closer byte) {
	for i := len(r.open) - 1; i > r.floor; i-- {
		if r.open[i].closer == closer {
			r.closeTo(i)
			return
		}
	}
	r.settle(r.top())
}

func (r *recordReader) closeTo(depth int) {
	for len(r.open) > depth {
		r.settle(r.top())
		r.open = r.open[:len(r.open)-1]
	}
}

// settle reports the members that waited for a record. The "value" of a "name" waits on, for the record around that.
func (r *recordReader) settle(complete *record) {
	kept := r.waiting[:complete.waiting]
	for _, m := range r.waiting[complete.waiting:] {
		if m.key = m.key.within(complete); m.key >= anyName && len(r.open) > 1 {
			kept = append(kept, m)
		} else {
			r.report(m)
		}
	}
	r.waiting, complete.waiting, complete.keys, complete.subject = kept, len(kept), 0, complete.parent
}
