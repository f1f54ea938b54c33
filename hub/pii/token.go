package pii

import (
	"encoding/base64"
	"strings"

	"speedwave/hub/text"
)

// A token is "[" category ":TOKEN_" payload "]". The payload is the base64url
// form of a key id and of the AES-SIV ciphertext of a flag byte and the value.
// The category is the associated data, so a token cannot be relabelled.
const (
	word            = "TOKEN_"
	mark            = ":" + word
	digits          = "0123456789"
	categoryBytes   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" + digits
	payloadBytes    = categoryBytes + "abcdefghijklmnopqrstuvwxyz-"
	maxCategoryName = 32
	shortestPayload = 26 // key id, synthetic IV, flags and one byte of value
	aliasDigits     = 12
)

const (
	flagNumber byte = 1 << iota // the value was a JSON number
	flagSecret
)

var payloadEncoding = base64.RawURLEncoding.Strict()

// TokenPattern returns a regular expression for a whole token. category is an expression for the category's name.
func TokenPattern(category string) string { return `\[` + category + mark + `[\w-]+\]` }

// AliasLength returns the length of a whole token as the proxy shows it.
func AliasLength(token string) int {
	return min(len(token), strings.Index(token, mark)+len(mark)+aliasDigits+len("]"))
}

var tokenInKey = text.Pattern(mark + `(?:[^"\\]|\\.)*"\s*:`)

// HasTokenInKey reports whether a key of an object in a JSON value holds a token.
func HasTokenInKey(doc []byte) bool { return tokenInKey().Match(doc) }

// A sealed value is what a token holds.
type sealed struct {
	category string
	value    string
	flags    byte
}

func (k *keyring) appendToken(dst []byte, s sealed) []byte {
	var plain, label, payload [96]byte
	ciphertext, err := k.ciphers[k.current].EncryptDeterministically(
		append(append(plain[:0], s.flags), s.value...), append(label[:0], s.category...))
	if err != nil {
		panic(err) // only for a value that is longer than memory
	}
	dst = append(append(append(dst, '['), s.category...), mark...)
	dst = payloadEncoding.AppendEncode(dst, append(append(payload[:0], k.current), ciphertext...))
	return append(dst, ']')
}

func (k *keyring) open(t token) (sealed, bool) {
	if len(t.payload) < shortestPayload {
		return sealed{}, false
	}
	payload, err := payloadEncoding.DecodeString(t.payload)
	if err != nil || k.ciphers[payload[0]] == nil {
		return sealed{}, false
	}
	plain, err := k.ciphers[payload[0]].DecryptDeterministically(payload[1:], []byte(t.category))
	if err != nil {
		return sealed{}, false
	}
	return sealed{category: t.category, value: string(plain[1:]), flags: plain[0]}, true
}

// A token is a place in a text that has the mark, with what stands around it. Its brackets may be missing, or have
// backslashes before them, and they and the colon may be URL-encoded.
type token struct {
	start, end        int // with the brackets, if both are there
	category, payload string
	payloadAt         int
	opened, closed    bool // whether each bracket is there
	urlEncoded        bool
}

// nextToken returns the first token that lies in text[from:].
func nextToken(text string, from int) (token, bool) {
	for at := from; ; {
		i := strings.Index(text[at:], word)
		if i < 0 {
			return token{}, false
		}
		head := text[from : at+i]
		at += i + len(word)
		if colon := spelling(strings.HasSuffix, head, ":", "%3A"); colon != "" {
			t := token{payloadAt: at, payload: run(text[at:], payloadBytes), urlEncoded: colon != ":"}
			t.surround(text, from, head[:len(head)-len(colon)])
			return t, true
		}
	}
}

// surround finds the category and the brackets. head is the text that begins at from and ends before the colon.
func (t *token) surround(text string, from int, head string) {
	before := strings.TrimRight(head, categoryBytes)
	name := head[len(before):]
	if strings.HasSuffix(before, "%") && len(name) > 2 && name[0] <= '9' {
		name = name[2:] // the rest of an escape
	}
	t.category = strings.TrimLeft(name, digits+"_")
	before = head[:len(head)-len(t.category)]
	t.start, t.end = from+len(before), t.payloadAt+len(t.payload)

	escapes := run(text[t.end:], `\`)
	opening := spelling(strings.HasSuffix, before, "[", "%5B")
	closing := spelling(strings.HasPrefix, text[t.end+len(escapes):], "]", "%5D")
	if t.opened, t.closed = opening != "", closing != ""; t.opened && t.closed {
		// A backslash before the first bracket alone is text, as in C:\Users\[PERSON:TOKEN_…].
		t.start = from + len(strings.TrimSuffix(before[:len(before)-len(opening)], escapes))
		t.end += len(escapes) + len(closing)
		t.urlEncoded = t.urlEncoded || opening != "["
	}
}

// spelling returns whichever of two spellings the text has, or nothing.
func spelling(has func(text, part string) bool, text, plain, encoded string) string {
	switch {
	case has(text, plain):
		return plain
	case has(text, encoded):
		return encoded
	}
	return ""
}

// run returns the start of text that consists of the given bytes.
func run(text, bytes string) string { return text[:len(text)-len(strings.TrimLeft(text, bytes))] }

// isAlias reports whether the token has the form in which the proxy shows it to a provider.
func (t token) isAlias() bool {
	return len(t.payload) == aliasDigits && run(t.payload, digits) == t.payload
}
