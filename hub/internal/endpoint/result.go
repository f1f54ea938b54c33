package endpoint

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"speedwave/hub/control"
	"speedwave/hub/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
)

// Write is a WRITE or DELETE call that was sent before a script failed.
type Write struct {
	Tool string `json:"tool"`
	// Outcome is done, failed or unknown.
	Outcome string `json:"outcome"`
	// Count is set when the entry stands for several calls.
	Count int `json:"count,omitempty"`
}

// maxMessage is the most characters that the message of a failure may have.
const maxMessage = 500

// Shorten returns a message that fits into a failure.
func Shorten(message string) string {
	if utf8.RuneCountInString(message) <= maxMessage {
		return message
	}
	return Head(message, maxMessage-1) + "…"
}

// Head returns the first n characters of text, or fewer where that would end
// inside a token: half a token fails every call that it is copied into.
func Head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for end := range text {
		if n--; n >= 0 {
			continue
		}
		if open := strings.LastIndexByte(text[:end], '['); open >= 0 && len(token().FindString(text[open:])) > end-open {
			return text[:open]
		}
		return text[:end]
	}
	return text
}

var token = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + pii.TokenPattern(`\w+`)) })

// Text returns a text block.
func Text(text string) control.Block { return control.Block{Type: "text", Text: text} }

// Failure returns the result that reports an error. Nil writes are left out,
// for callers that cannot know them; an empty list promises that there were none.
func Failure(failure *fault.Error, writes []Write) control.Result {
	report := mcpwire.JSON(struct {
		Error  *fault.Error `json:"error"`
		Writes []Write      `json:"writes,omitzero"`
	}{failure, writes})
	return control.Result{IsError: true, Content: []control.Block{Text(string(report))}}
}
