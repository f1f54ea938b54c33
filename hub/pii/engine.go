// Package pii replaces personal data and secrets with tokens, and tokens with
// the values that they stand for.
//
// A token is the value itself, sealed with AES-SIV under the project's key.
// Equal values of a category therefore give equal tokens in every process that
// holds the key, and no table of values exists. Restoring inverts masking byte
// for byte, except for bytes that were withheld, and both take time linear in
// the input. Masking twice keeps every token. It finds more only in the rare
// text whose table or record reads differently once a value is gone.
//
// Masking cuts a text at the tokens that it already holds, has internal/detect
// propose the values in each piece, applies the project's rules to them and
// seals them. A token seals the bytes that stood in the text, with any escapes.
package pii

import (
	"slices"

	"speedwave/hub/pii/internal/detect"
)

// An Engine masks and restores under one project's keys and rules. It keeps
// nothing of the text that it sees, and is safe for concurrent use.
type Engine struct {
	keys  *keyring
	rules *ruleSet
}

// Load returns an engine for the keys in keyDir. It fails unless both the keys
// and the rules are usable, so that callers fail closed.
func Load(keyDir string, rules Rules) (*Engine, error) {
	set, err := rules.compile()
	if err != nil {
		return nil, err
	}
	keys, err := readKeys(keyDir)
	if err != nil {
		return nil, err
	}
	return &Engine{keys: keys, rules: set}, nil
}

// MaskText replaces the values in text with tokens. JSON in it stays valid.
func (e *Engine) MaskText(text string, tally *Tally) string {
	m := masker{Engine: e, tally: tally}
	return m.text(text, "")
}

// MaskJSON masks the keys, strings and numbers of a JSON value and keeps every
// other byte. When there is nothing to mask, the result is doc itself.
func (e *Engine) MaskJSON(doc []byte, tally *Tally) ([]byte, error) {
	m := masker{Engine: e, tally: tally}
	return m.json(doc, "")
}

// AuditText masks text for a log. Categories in log mode are tokenized too,
// and secrets, whatever their mode, are redacted along with their tokens.
func (e *Engine) AuditText(text string) string {
	m := masker{Engine: e, audience: forLog}
	return m.text(text, "")
}

// HoldsSecret reports whether masking would find a secret in a value that stands under a name. The name may be empty.
func HoldsSecret(name, value string) bool {
	scanner := detect.Scanner{Categories: builtin()}
	scanner.Read(detect.Peel(value), detect.Place{})
	return slices.ContainsFunc(scanner.Scan(0, len(value), name), func(s detect.Span) bool {
		return scanner.Categories[s.Kind].Secret
	})
}
