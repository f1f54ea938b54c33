package pii

import (
	"encoding/base64"
	"regexp"
	"strings"
	"sync"
)

// A token is "[" category ":TOKEN_" payload "]". The payload is the base64url
// form of a key id and of the AES-SIV ciphertext of a flag byte and the value.
// The category is the associated data, so a token cannot be relabelled.
const (
	mark            = ":TOKEN_"
	categoryBytes   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	payloadBytes    = categoryBytes + "abcdefghijklmnopqrstuvwxyz-"
	maxCategoryName = 32
	shortestPayload = 26 // key id, synthetic IV, flags and one byte of value
)

const (
	flagNumber byte = 1 << iota // the value was a JSON number
	flagSecret
)

var payloadEncoding = base64.RawURLEncoding.Strict()

// TokenPattern returns a regular expression for a whole token. category is an expression for the category's name.
func TokenPattern(category string) string { return `\[` + category + mark + `[\w-]+\]` }

var tokenInKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(mark + `(?:[^"\\]|\\.)*"\s*:`) })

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
	if !t.opened || !t.closed || len(t.payload) < shortestPayload {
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

// A token is a place in a text that has the mark, with what stands around it.
type token struct {
	start, end        int
	category, payload string
	opened, closed    bool // whether each bracket is there
}

// nextToken returns the first token that lies in text[from:].
func nextToken(text string, from int) (token, bool) {
	at := strings.Index(text[from:], mark)
	if at < 0 {
		return token{}, false
	}
	at += from
	t := token{
		start: from + len(strings.TrimRight(text[from:at], categoryBytes)),
		end:   len(text) - len(strings.TrimLeft(text[at+len(mark):], payloadBytes)),
	}
	t.category, t.payload = text[t.start:at], text[at+len(mark):t.end]
	if t.opened = t.start > from && text[t.start-1] == '['; t.opened {
		t.start--
	}
	if t.closed = strings.HasPrefix(text[t.end:], "]"); t.closed {
		t.end++
	}
	return t, true
}

// beginsToken reports whether more text could turn s, which starts with a
// bracket, into a token.
func beginsToken(s string) bool {
	rest := strings.TrimLeft(s[1:], categoryBytes)
	if len(s)-len(rest) > 1+maxCategoryName {
		return false
	}
	if payload, marked := strings.CutPrefix(rest, mark); marked {
		return strings.TrimLeft(payload, payloadBytes) == ""
	}
	return strings.HasPrefix(mark, rest)
}
