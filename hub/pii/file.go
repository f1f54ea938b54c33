package pii

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"speedwave/hub/pii/internal/detect"
)

var errNotText = errors.New("the input is binary or UTF-16, in which values would go unseen; " +
	"if it is text, pass it through `iconv -f UTF-16 -t UTF-8` first")

// MaskFile masks the content of a file: JSON or JSON Lines as the hub masks a
// result, and anything else as text.
func (e *Engine) MaskFile(content string, tally *Tally) (string, error) {
	if !utf8.ValidString(content) && strings.IndexByte(content, 0) < 0 {
		line := 1 + slices.IndexFunc(lines(content), func(line string) bool { return !utf8.ValidString(line) })
		return "", fmt.Errorf("line %d is not UTF-8, so keywords and words such as \"hasło\" would go unseen; "+
			"convert the input from its encoding first, as with `iconv -f WINDOWS-1250 -t UTF-8`", line)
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
	revealed, err := filterFile(content, func(part string, isJSON bool) (string, error) {
		stream.target.JSON = isJSON
		return stream.End(part), nil
	})
	return revealed, errors.Join(err, stream.refusal)
}

func filterFile(content string, filter func(part string, isJSON bool) (string, error)) (string, error) {
	if strings.IndexByte(content, 0) >= 0 {
		return "", errNotText
	}
	body := strings.TrimPrefix(content, "\ufeff")
	parts := lines(body)
	if slices.ContainsFunc(parts, func(line string) bool { return strings.Trim(line, space) != "" && !detect.IsDocument(line) }) {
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

// lines splits text after each line end, of whichever kind.
func lines(text string) (all []string) {
	for text != "" {
		end := strings.IndexAny(text, "\r\n") + 1
		if end == 0 {
			end = len(text)
		} else if strings.HasPrefix(text[end-1:], "\r\n") {
			end++
		}
		all, text = append(all, text[:end]), text[end:]
	}
	return all
}
