// Package pii replaces personal data and secrets with tokens, and tokens with
// the values that they stand for.
//
// A token is the value itself, sealed with AES-SIV under the project's key.
// Equal values of a category therefore give equal tokens in every process that
// holds the key, and no table of values exists. Restoring inverts masking byte
// for byte, masking twice changes nothing, and both take time linear in the
// input.
//
// Text passes through three stages. The masker cuts it at the tokens that it
// already holds, the scanner reads each piece once and proposes spans, and the
// masker applies the project's rules to the spans and seals them. Escapes of
// nested JSON and URLs are decoded only for the scanner's eyes: a token seals
// the bytes that stood in the text.
package pii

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
	m := masker{Engine: e}
	masked := m.text(text)
	tally.merge(m.counts)
	return masked
}

// MaskJSON masks the keys, strings and numbers of a JSON value and keeps every
// other byte. The base64 data of image, audio and blob content is left alone.
// When there is nothing to mask, the result is doc itself.
func (e *Engine) MaskJSON(doc []byte, tally *Tally) ([]byte, error) {
	m := masker{Engine: e}
	masked, err := m.json(doc, "")
	if err == nil {
		tally.merge(m.counts)
	}
	return masked, err
}

// AuditText masks text for a log. Categories in log mode are tokenized too,
// and secrets, whatever their mode, are redacted along with their tokens.
func (e *Engine) AuditText(text string) string {
	m := masker{Engine: e, audit: true}
	return m.text(text)
}

// AuditJSON is AuditText for a JSON value.
func (e *Engine) AuditJSON(doc []byte) ([]byte, error) {
	m := masker{Engine: e, audit: true}
	return m.json(doc, "")
}

// RestoreText replaces the tokens in text with their values. It fails with
// ErrDamaged for a token that does not open, and with ErrSecret for the token
// of a secret unless secrets is true.
func (e *Engine) RestoreText(text string, secrets bool, tally *Tally) (string, error) {
	return e.restoreAll(text, Target{Secrets: secrets}, tally)
}

// RestoreJSON is RestoreText for a JSON value. A token that replaced a number
// and still fills its string becomes that number again, and JSON inside a
// string stays valid.
func (e *Engine) RestoreJSON(doc []byte, secrets bool, tally *Tally) ([]byte, error) {
	if !holdsMark(doc) {
		return doc, nil
	}
	restored, err := e.restoreAll(string(doc), Target{JSON: true, Secrets: secrets}, tally)
	if err != nil {
		return nil, err
	}
	return []byte(restored), nil
}
