package pii

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"speedwave/hub/pii/internal/detect"
	"speedwave/hub/text"
)

var errNotText = errors.New("the input is binary or UTF-16, in which values would go unseen; " +
	"if it is text, pass it through `iconv -f UTF-16 -t UTF-8` first")

// MaskFile masks the content of a file: JSON or JSON Lines as the hub masks a
// result, and anything else as text.
func (e *Engine) MaskFile(content string, tally *Tally) (string, error) {
	if !utf8.ValidString(content) && strings.IndexByte(content, 0) < 0 {
		_, err := text.Read(strings.NewReader(content), math.MaxInt32) // it names the line
		return "", fmt.Errorf("%w, as with `iconv -f WINDOWS-1250 -t UTF-8`, or words such as \"hasło\" would go unseen",
			cmp.Or(err, errNotText))
	}
	return filterFile(content, func(part string, isJSON bool) (string, error) {
		if !isJSON {
			return e.MaskText(part, tally), nil
		}
		masked, err := e.MaskJSON([]byte(part), tally)
		return string(masked), err
	})
}

// RevealFile inverts MaskFile, for secrets too. With ErrDamaged it still
// returns the content, in which the tokens that do not open have stayed.
func (e *Engine) RevealFile(content string, tally *Tally) (string, error) {
	stream := e.NewStream(Target{Secrets: true}, tally)
	revealed, err := stream.file(content)
	if err == nil && CheckWithheld(content) != nil {
		err = errors.New("the input has a line in the place of withheld bytes, which only the original file holds")
	}
	return revealed, errors.Join(err, stream.refusal())
}

// RevealOutput restores the personal data in a script's output. The tokens of secrets stay, as do damaged ones.
func (e *Engine) RevealOutput(output string) string {
	revealed, err := e.NewStream(Target{}, nil).file(output)
	if err != nil { // it holds a zero byte, so it is no JSON
		return e.NewStream(Target{}, nil).End(output)
	}
	return revealed
}

func (s *Stream) file(content string) (string, error) {
	return filterFile(content, func(part string, isJSON bool) (string, error) {
		s.target.JSON = isJSON
		return s.Whole(part), nil
	})
}

// filterFile filters each line of JSON Lines, and any other content as a whole. A byte order mark stays.
func filterFile(content string, filter func(part string, isJSON bool) (string, error)) (string, error) {
	if strings.IndexByte(content, 0) >= 0 {
		return "", errNotText
	}
	body := strings.TrimPrefix(content, "\ufeff")
	var parts []string
	for line := range strings.Lines(body) {
		parts = append(parts, strings.SplitAfter(line, "\r")...)
	}
	isProse := func(line string) bool { return strings.Trim(line, space) != "" && !detect.IsDocument(line) }
	if slices.ContainsFunc(parts, isProse) {
		parts = []string{body}
	}
	for i, part := range parts {
		var err error
		if parts[i], err = filter(part, detect.IsDocument(part)); err != nil {
			return "", err
		}
	}
	return content[:len(content)-len(body)] + strings.Join(parts, ""), nil
}
