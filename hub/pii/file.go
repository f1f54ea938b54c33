package pii

import (
	"errors"
	"slices"
	"strings"
)

var errNotText = errors.New("the input is binary or UTF-16, in which values would go unseen; convert it to UTF-8")

// MaskFile masks the content of a file: JSON or JSON Lines as the hub masks a
// result, and anything else as text.
func (e *Engine) MaskFile(content string, tally *Tally) (string, error) {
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
	parts := slices.Collect(strings.Lines(body))
	if slices.ContainsFunc(parts, func(line string) bool { return !only(line, space) && !isDocument(line) }) {
		parts = []string{body}
	}
	for i, part := range parts {
		var err error
		if parts[i], err = filter(part, isDocument(part)); err != nil {
			return "", err
		}
	}
	return content[:len(content)-len(body)] + strings.Join(parts, ""), nil
}
