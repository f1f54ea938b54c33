package pii

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"
)

// mediaKinds are the entries of pii.unscanned.
var mediaKinds = []string{"image", "pdf", "audio", "other"}

// A sort is what decoded bytes turn out to be.
type sort int

const (
	fewBytes   sort = iota // a hash, an id or a signature, or no base64 at all
	manyBytes              // of no known format
	knownBytes             // an image, a PDF, an archive or the like
	plainText
	otherText  // in a legacy encoding or UTF-16, where only values in ASCII can be found
	partlyText // a few bytes that are mostly letters, perhaps by chance
)

func (s sort) isText() bool { return s >= plainText }

// The sizes are in bytes.
const (
	longestHash      = 64
	longestSignature = 600
)

// byteSorts has 1 for bytes beyond ASCII, 2 for the upper halves of European letters in UTF-16, and 3 for other control
// characters. A table spares the branches, which the bytes of a hash would make unpredictable.
var byteSorts = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c >= utf8.RuneSelf:
			table[c] = 1
		case c <= 5:
			table[c] = 2
		case c < ' ' && (c < '\t' || c > '\r') && c != 0x1b:
			table[c] = 3
		}
	}
	return table
}()

func sortOf(content []byte) sort {
	var counts [4]int
	for _, c := range content[:min(len(content), 8<<10)] {
		counts[byteSorts[c]]++
	}
	high, wide, control := counts[1], counts[2], counts[3]
	// Random bytes are so long, or so much like ASCII, without a control character less than once in a million times.
	const surelyLong, surelyASCII = 160, 32
	size, ascii := len(content), 5*(high+control) <= len(content)
	switch {
	case control+wide == 0 && utf8.Valid(content) && !bytes.HasPrefix(content, []byte("%PDF-")):
		return plainText
	case size > surelyASCII && formatOf(content) != "":
		return knownBytes
	case control == 0 && (size >= surelyLong || size >= surelyASCII && ascii):
		return otherText
	case size > longestSignature:
		return manyBytes
	case ascii:
		return partlyText
	}
	return fewBytes
}

// formatOf returns the media type that the first bytes show, if they show one.
func formatOf(content []byte) string {
	format := http.DetectContentType(content)
	if strings.HasPrefix(format, "text/") || format == "application/octet-stream" ||
		format == "image/bmp" && len(content) <= longestSignature { // one hash in 65,536 begins as a bitmap does
		return ""
	}
	return format
}

// credentialLead ends with what announces a certificate, a public key, a signature or a paging token.
var credentialLead = regexp.MustCompile(`(?is)(?:BEGIN [A-Z ]*(?:CERTIFICATE|PUBLIC KEY|SIGNATURE).*|` +
	`(?:sig|signature|token|cursor|ssh\S*)\W{0,6})$`)

// isUnscanned reports whether a run may hold what masking does not see. before is the text that leads up to it.
func isUnscanned(before string, r base64Run, key string, holdsValues bool) bool {
	switch r.sort {
	case plainText:
		return false
	case knownBytes, otherText:
		return true
	}
	switch {
	case holdsValues, key == "blob", strings.HasSuffix(before, ";base64,"):
		return true
	case key == "content" || key == "data":
		return len(r.content) > longestHash
	case r.sort == manyBytes:
		// In DER, certificates and public keys are a sequence that begins with one. Private keys begin with a number.
		isPublic := strings.HasPrefix(r.content, "\x30\x82") && r.content[4] == 0x30
		isList := r.form.width > 0 && r.form.width < 60 // of ids: no encoder wraps so early
		return !isPublic && !isList && !credentialLead.MatchString(key+before[max(0, len(before)-200):])
	}
	return false
}

// mediaKind returns the entry of pii.unscanned for a media type.
func mediaKind(format string) string {
	for _, kind := range mediaKinds {
		if strings.Contains(format, kind) || kind == "audio" && format == "application/ogg" {
			return kind
		}
	}
	return "other"
}

// withhold returns the line that stands for bytes, or none if the rules let them pass. The declared type counts only if
// the bytes show none.
func (m *masker) withhold(content, declared string) string {
	format := cmp.Or(formatOf([]byte(content[:min(len(content), 2*longestSignature)])), strings.ToLower(declared))
	kind := mediaKind(format)
	if m.audience == forModel && m.rules.unscanned[kind] {
		m.tally.add(strings.ToUpper(kind), Unscanned, 1)
		return ""
	}
	m.tally.add(strings.ToUpper(kind), Withheld, 1)
	return fmt.Sprintf("[withheld: %d bytes that cannot be scanned. A script can hand them from worker to worker. "+
		"To show them, a person adds %s to pii.unscanned in speedwave.yml]", len(content), kind)
}

// MaskMedia masks base64 that a protocol declares as media of a type. It returns the data to send, or else, with
// withheld, the line of text that is to stand in the place of its block.
func (s *Script) MaskMedia(data, mimeType string, tally *Tally) (out string, withheld bool) {
	m := s.lock(forModel, tally)
	defer s.mu.Unlock()
	return m.media(s.seal(data), mimeType)
}

func (m *masker) media(data, mimeType string) (string, bool) {
	r, ok := decodeRun(data, 0, len(data))
	if !ok {
		r = base64Run{content: data[:len(data)/4*3]} // for its size
	}
	// An SVG or a CSV is scanned. Text that is declared as a PNG is not taken on trust.
	isText := strings.HasPrefix(mimeType, "text/") || strings.HasSuffix(mimeType, "xml") ||
		strings.HasSuffix(mimeType, "json")
	if r.sort != plainText || !isText {
		if line := m.withhold(r.content, mimeType); line != "" {
			return line, true
		}
	}
	if masked := m.maskContent(r, ""); masked != r.content {
		return r.form.encode(masked), false
	}
	return data, false
}

// ErrWithheld is for text that is about to be stored, and has the line for withheld bytes in their place.
var ErrWithheld = errors.New("it holds a line that stands for withheld bytes, which would be lost; " +
	"pass the bytes on within one script, or change only the text around them")

var withheldLine = regexp.MustCompile(`\[withheld: \d+ bytes that cannot be scanned`)

// CheckWithheld returns ErrWithheld if text holds the line that stands for withheld bytes, also inside base64.
func CheckWithheld(text string) error {
	if withheldLine.MatchString(text) {
		return ErrWithheld
	}
	for _, r := range runs(text) {
		if r.sort.isText() && CheckWithheld(r.content) != nil {
			return ErrWithheld
		}
	}
	return nil
}
