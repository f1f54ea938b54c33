// Package excerpt cuts masked text to a length. It never ends inside a token, because half a token fails every call
// that it is copied into.
package excerpt

import (
	"regexp"
	"strings"
	"sync"

	"speedwave/hub/pii"
	"speedwave/hub/text"
)

// maxMessage is the most characters that the message of a failure may have.
const maxMessage = 500

var token = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + pii.TokenPattern(`\w+`)) })

// Head returns the first n characters of s, or fewer where that would end inside a token.
func Head(s string, n int) string {
	head := text.Head(s, n)
	if len(head) == len(s) {
		return s
	}
	if open := strings.LastIndexByte(head, '['); open >= 0 && len(token().FindString(s[open:])) > len(head)-open {
		return s[:open]
	}
	return head
}

// Shorten returns s if it has at most limit characters, and otherwise its start and "…", within that limit.
func Shorten(s string, limit int) string {
	if len(text.Head(s, limit)) == len(s) {
		return s
	}
	return Head(s, limit-1) + "…"
}

// Message returns a message that fits into a failure.
func Message(s string) string { return Shorten(s, maxMessage) }
