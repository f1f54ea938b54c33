// Package excerpt cuts masked text to a length. It never ends inside a token, because half a token fails every call
// that it is copied into.
package excerpt

import (
	"strings"
	"unicode/utf8"

	"speedwave/hub/pii"
	"speedwave/hub/text"
)

// maxMessage is the most characters that the message of a failure may have.
const maxMessage = 500

var token = text.Pattern("^" + pii.TokenPattern(`\w+`))

var anyToken = text.Pattern(pii.TokenPattern(`\w+`))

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

// MaxSent bounds what [Fit] returns, whatever the lengths of its tokens.
const MaxSent = 150_000

// Fit returns the start of s that a model reads as at most n characters, and how many those are. The proxy shows it
// each token as a short alias.
func Fit(s string, n int) (head string, shown int) {
	s = Head(s, MaxSent)
	done := 0
	if len(s) > n {
		for _, place := range anyToken().FindAllStringIndex(s, -1) {
			size := utf8.RuneCountInString(s[done:place[0]]) + pii.AliasLength(s[place[0]:place[1]])
			if shown+size > n {
				break
			}
			done, shown = place[1], shown+size
		}
	}
	rest := Head(s[done:], n-shown)
	return s[:done+len(rest)], shown + utf8.RuneCountInString(rest)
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
