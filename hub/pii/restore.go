package pii

import (
	"errors"
	"fmt"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii/internal/detect"
)

var (
	// ErrDamaged is for a token that was altered, cut short or made under another key.
	ErrDamaged = errors.New("a token is damaged or belongs to another project; " +
		"pass tokens on exactly as they came, brackets included")
	// ErrSecret is for the token of a secret where secrets are not restored.
	ErrSecret = errors.New("the token of a secret is restored only for workers " +
		"that are listed under pii.secret_workers in speedwave.yml")
)

// A Target describes the text that values are restored into.
type Target struct {
	// JSON has values escaped for a JSON string.
	JSON bool
	// KeepStrings keeps a JSON string a string, even if all of it is the token of a number.
	KeepStrings bool
	// Secrets has secrets restored too.
	Secrets bool
}

// A Stream restores text that arrives in pieces, with the same result however
// it is split. Tokens that it cannot or may not restore stay as they are.
type Stream struct {
	engine  *Engine
	target  Target
	tally   *Tally
	pending string
	refusal error           // for the first token that stayed
	whole   *detect.Nesting // of JSON that came in one piece
}

// NewStream returns a stream that counts what it restores in tally.
func (e *Engine) NewStream(target Target, tally *Tally) *Stream {
	return &Stream{engine: e, target: target, tally: tally}
}

// Next takes a piece and returns the text that is now certain. It holds back
// only an end that may turn out to belong to a token.
func (s *Stream) Next(piece string) string { return s.restore(s.pending+piece, false) }

// End takes the last piece, which may be empty, and returns all that is left.
func (s *Stream) End(piece string) string { return s.restore(s.pending+piece, true) }

func (s *Stream) restore(text string, last bool) string {
	var out []byte
	done, hold := 0, len(text)
	if open := strings.LastIndexByte(text, '['); !last && open >= 0 && beginsToken(text[open:]) {
		hold = open
	}
	for t, ok := nextToken(text, 0); ok && t.start < hold; t, ok = nextToken(text, t.end) {
		held, ok := s.open(t)
		if !ok {
			continue
		}
		if held.flags&flagNumber != 0 {
			width, certain := s.quotesAround(text[done:t.start], text[t.end:])
			if !certain && !last {
				hold = t.start
				break
			}
			t.start, t.end = t.start-width, t.end+width
		}
		out = append(append(out, text[done:t.start]...), s.spell(held.value, t.start)...)
		done = t.end
		s.tally.add(held.category, Restored, 1)
	}
	if !last {
		// A last quote and its backslashes wait too: they are dropped if the token of a number follows.
		if hold > done && text[hold-1] == '"' {
			hold--
		}
		hold = done + len(strings.TrimRight(text[done:hold], `\`))
	}
	s.pending = text[hold:]
	if done == 0 {
		return text[:hold]
	}
	return string(append(out, text[done:hold]...))
}

// spell escapes a value for the place of its token.
func (s *Stream) spell(value string, at int) string {
	if !s.target.JSON {
		return value
	}
	escaped := escapeJSON(value)
	// A value that was found in nested JSON has its inner escapes already. One
	// that a script has moved there needs them if it would break its string.
	if s.whole != nil && escaped != value && !mcpwire.IsJSON([]byte(`"`+value+`"`)) {
		for range s.whole.InnerStrings(at) {
			escaped = escapeJSON(escaped)
		}
	}
	return escaped
}

func escapeJSON(text string) string {
	quoted := mcpwire.AppendQuoted(nil, text)
	return string(quoted[1 : len(quoted)-1])
}

// open returns what t holds, if it is to be restored.
func (s *Stream) open(t token) (sealed, bool) {
	rules := s.engine.rules
	held, authentic := s.engine.keys.open(t)
	var refusal error
	if !authentic {
		// Source code such as line[START:TOKEN_END] has the mark by chance.
		if _, known := rules.kindOf(t.category); !known && len(t.payload) < shortestPayload {
			return held, false
		}
		refusal = ErrDamaged
	} else if !s.target.Secrets && (held.flags&flagSecret != 0 || rules.isSecret(t.category)) {
		refusal = fmt.Errorf("%s: %w", t.category, ErrSecret)
	}
	if s.refusal == nil {
		s.refusal = refusal
	}
	return held, refusal == nil
}

// quotesAround returns the width of the quotes that masking put around a
// number's token, and whether more text could change the answer.
func (s *Stream) quotesAround(before, after string) (width int, certain bool) {
	rest := strings.TrimLeft(after, `\`)
	escapes := after[:len(after)-len(rest)]
	if rest == "" {
		return 0, false
	}
	lead, opens := strings.CutSuffix(before, escapes+`"`)
	if rest[0] != '"' || !opens || strings.HasSuffix(lead, `\`) || escapes == "" && s.target.KeepStrings {
		return 0, true
	}
	rest = strings.TrimLeft(rest[1:], " \t")
	if strings.HasPrefix(rest, ":") {
		return 0, true // a key stays a string
	}
	return len(escapes) + 1, rest != ""
}
