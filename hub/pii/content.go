package pii

import (
	"errors"
	"slices"
	"strings"

	"speedwave/hub/pii/internal/detect"
	"speedwave/hub/text"
)

// clearMark stands before a token in the log whose value the model was given in clear, as in a category's log mode.
const clearMark = "clear:"

// AuditContent masks for the log a text that the model is given. What is a token only there gets a mark.
func (e *Engine) AuditContent(text string) string {
	m := masker{Engine: e, audience: forLog, marksClear: true}
	return m.boundedText(text)
}

// AuditContent is [Engine.AuditContent] for what has left a script.
func (s *Script) AuditContent(text string) string {
	m := s.lock(forLog, nil)
	defer s.mu.Unlock()
	m.marksClear = true
	return m.boundedText(text)
}

// AuditContent is [Engine.AuditContent] for a part of the masked request.
func (t *Turn) AuditContent(text []byte) string {
	return t.masker.AuditContent(string(replacePayloads(text, t.explain)))
}

// The forms in which a value can have left.
const (
	AsToken = "token"
	InClear = "clear"
)

// A Finder looks for a value in the content of a log: in any letter case, with any accents, escapes and spaces, and a
// number however it is grouped.
type Finder struct {
	keys     *keyring
	sought   string
	isNumber bool
	// text has the end of the last content, which the next may go on from. hidden says which bytes left in a token.
	text   []byte
	hidden []bool
}

// NewFinder takes a value, or its token.
func (e *Engine) NewFinder(value string) (*Finder, error) {
	value = strings.TrimSpace(e.RevealOutput(value))
	if _, left := nextToken(value, 0); left {
		return nil, errors.New("that is the token of a secret, which the log never holds, or it is damaged or of another project")
	}
	f := &Finder{keys: e.keys, isNumber: strings.Trim(value, digits+numberSigns) == "" && len(strings.Map(dropSigns, value)) >= 7}
	if f.add(value, false); len(f.text) == 0 {
		return nil, errors.New("there is nothing to look for")
	}
	f.sought = string(f.text)
	return f, nil
}

const numberSigns = " +-()./\u00a0"

func dropSigns(r rune) rune {
	if strings.ContainsRune(numberSigns, r) {
		return -1
	}
	return r
}

func (f *Finder) add(piece string, hidden bool) {
	if piece = text.Fold(detect.Peel(piece).Plain); f.isNumber {
		piece = strings.Map(dropSigns, piece)
	}
	for _, b := range []byte(piece) {
		if b = max(b, ' '); b != ' ' || len(f.text) == 0 || f.text[len(f.text)-1] != ' ' {
			f.text, f.hidden = append(f.text, b), append(f.hidden, hidden)
		}
	}
}

// Forms returns those in which a content holds the value. With goesOn, it continues the one before.
func (f *Finder) Forms(content string, goesOn bool) (forms []string) {
	kept := 0
	if goesOn {
		kept = min(len(f.text), len(f.sought)-1)
	}
	f.text, f.hidden = slices.Delete(f.text, 0, len(f.text)-kept), slices.Delete(f.hidden, 0, len(f.hidden)-kept)
	from := 0
	for t, ok := nextToken(content, 0); ok; t, ok = nextToken(content, t.end) {
		if held, authentic := f.keys.open(t); authentic {
			before, passed := strings.CutSuffix(content[from:t.start], clearMark)
			f.add(before, false)
			f.add(held.value, !passed)
			from = t.end
		}
	}
	f.add(content[from:], false)
	for at := 0; len(forms) < 2; at += len(f.sought) {
		next := strings.Index(inPlace(f.text[at:]), f.sought)
		if next < 0 {
			break
		}
		form := InClear
		if at += next; slices.Contains(f.hidden[at:at+len(f.sought)], true) {
			form = AsToken
		}
		if !slices.Contains(forms, form) {
			forms = append(forms, form)
		}
	}
	return forms
}
