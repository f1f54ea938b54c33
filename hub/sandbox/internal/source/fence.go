package source

import (
	"strings"

	"speedwave/hub/internal/fault"
)

// unfence returns the code of the Markdown block that text starts with, and any other text as it is.
func unfence(text string) (string, *fault.Error) {
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return text, nil
	}
	body := strings.TrimLeft(text, text[:1])
	fence := text[:len(text)-len(body)]

	body = strings.TrimLeft(body, " \t")
	if end := strings.IndexAny(body, " \t\r\n"); end > 0 {
		switch strings.ToLower(body[:end]) {
		case "js", "javascript", "jsx", "mjs", "cjs", "node", "nodejs", "ecmascript", "ts", "typescript", "tsx", "json", "text", "code":
			body = body[end:]
		}
	}

	offset := 0
	for line := range strings.Lines(body) {
		if strings.HasPrefix(strings.TrimSpace(line), fence) {
			if strings.Contains(body[offset+len(line):], fence) {
				return "", fault.New(fault.SyntaxError, "The code holds more than one Markdown block. Send one script, without fences.")
			}
			return strings.TrimSpace(body[:offset]), nil
		}
		offset += len(line)
	}
	return strings.TrimSpace(strings.TrimSuffix(body, fence)), nil
}
