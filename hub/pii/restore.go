package pii

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii/internal/detect"
)

var (
	// ErrDamaged is for a token that was altered, cut short, encoded or made under another key.
	ErrDamaged = errors.New("a token is damaged (cut, altered or encoded) or belongs to another project; " +
		"pass tokens on exactly as they came, brackets included; a look-alike passes in the script that has read it")
	// ErrSyntax is for a value that a shell would not take for mere text.
	ErrSyntax = errors.New("the value of a token has an apostrophe inside single quotes, or another sign that a " +
		"shell would act on; use double quotes, or else write the token to a file with an edit tool and have the " +
		"command read that")
	// ErrSecret is for the token of a secret where secrets are not restored.
	ErrSecret = errors.New("the token of a secret is restored only for workers " +
		"that are listed under pii.secret_workers in speedwave.yml")
)

// SecretInArguments is why a call waits for approval if its arguments hold the token of a secret.
const SecretInArguments = "its arguments hold a secret, and its worker is not in pii.secret_workers"

// A Target describes the text that values are restored into.
type Target struct {
	// JSON has values escaped for a JSON string.
	JSON bool
	// KeepStrings keeps a JSON string a string, even if all of it is the token of a number.
	KeepStrings bool
	// Secrets has secrets restored too.
	Secrets bool
	// Command says that the text is run, so that a value must not end the quotes around it.
	Command bool
	// Sealed restores nothing, and only turns aliases into their tokens.
	Sealed bool
}

// A Stream restores text that arrives in pieces, with the same result however
// it is split. Tokens that it cannot or may not restore stay as they are.
type Stream struct {
	engine  *Engine
	turn    *Turn // explains aliases; nil outside the proxy
	target  Target
	tally   *Tally
	pending []byte
	held    int             // the length of pending when it was last read
	whole   *detect.Nesting // of text that came in one piece

	// The reasons to refuse a text that came in one piece.
	secret  string   // the category of a secret whose token has stayed
	damaged []string // see [ruleSet.remnants]
	syntax  bool     // see ErrSyntax
}

// NewStream returns a stream that counts what it restores in tally.
func (e *Engine) NewStream(target Target, tally *Tally) *Stream {
	return &Stream{engine: e, target: target, tally: tally}
}

// Next takes a piece and returns the text that is now certain. It holds back
// only an end that may turn out to belong to a token.
func (s *Stream) Next(piece string) string {
	// A long end is read again only when it has doubled, so that a token which never closes costs linear time.
	const long = 256
	if s.pending = append(s.pending, piece...); s.held > long && len(s.pending) < 2*s.held {
		return ""
	}
	return s.restore(string(s.pending), false)
}

// End takes the last piece, which may be empty, and returns all that is left.
func (s *Stream) End(piece string) string { return s.restore(string(s.pending)+piece, true) }

// Whole restores a text that has come in one piece, and so also the tokens in its base64.
func (s *Stream) Whole(text string) string {
	s.whole = &detect.Nesting{Text: text}
	return s.End(text)
}

func (s *Stream) restore(text string, last bool) string {
	var out []byte
	done, read, hold := 0, 0, len(text)
	for t, ok := nextToken(text, 0); ok; t, ok = nextToken(text, t.end) {
		rest := strings.TrimLeft(text[t.end:], `\`)
		if mayClose := rest == "" || rest == "%" || rest == "%5"; mayClose && !last && (!t.opened || !t.closed) {
			hold = t.start
			break
		}
		written := t.payload
		t.payload = s.turn.explain(t)
		held, authentic := s.engine.keys.open(t)
		if !authentic {
			read = t.end
			continue
		}
		var value string
		isSecret := held.flags&flagSecret != 0 || s.engine.rules.isSecret(t.category)
		if s.target.Sealed || isSecret && !s.target.Secrets {
			s.secret, value = t.category, text[t.start:t.payloadAt]+t.payload+text[t.payloadAt+len(written):t.end]
		} else {
			if held.flags&flagNumber != 0 {
				width, certain := s.quotesAround(text[done:t.start], text[t.end:])
				if !certain && !last {
					hold = t.start
					break
				}
				t.start, t.end = t.start-width, t.end+width
			}
			value = s.spell(t.spell(held.value), t.start)
			s.syntax = s.syntax || s.target.Command && isSyntax(t.spell(held.value), text[:t.start])
			s.tally.add(held.category, Restored, 1)
		}
		if s.whole != nil && t.opened != t.closed { // the other bracket may have been cut off, or this one may be text
			s.damaged = append(s.damaged, t.payload)
		}
		out = append(append(out, s.between(text[done:t.start])...), value...)
		done, read = t.end, t.end
	}
	if !last {
		// What may be a token's head waits. So do a quote before it and its backslashes, which a number's token drops.
		certain := strings.TrimSuffix(strings.TrimRight(text[read:hold], categoryBytes+`[:%\`), `"`)
		hold = read + len(strings.TrimRight(certain, `\`))
	}
	s.pending, s.held = append(s.pending[:0], text[hold:]...), len(text)-hold
	if done == 0 {
		return s.between(text[:hold])
	}
	return string(append(out, s.between(text[done:hold])...))
}

// isSyntax reports whether a shell could act on a value that follows the start of a command.
func isSyntax(value, command string) (open bool) {
	for i := 1; i < len(command) && strings.Contains(value, "'"); i++ {
		if command[i] == '\'' { // the apostrophe in a word opens no quote
			open = !open && !strings.ContainsRune(payloadBytes+"]", rune(command[i-1]))
		}
	}
	return open || strings.ContainsAny(value, "`$;&|<>\"\n")
}

// between takes what lies between the tokens of a whole text. It notes what is left of tokens, and restores base64.
func (s *Stream) between(text string) string {
	if s.whole == nil {
		return text
	}
	s.damaged = s.engine.rules.remnants(s.damaged, text)
	return rewriteBase64(text, func(content string) string {
		inner := *s
		inner.pending = nil
		inner.target.JSON, inner.target.KeepStrings = detect.IsDocument(content), false
		content = inner.Whole(content)
		s.secret, s.damaged = inner.secret, inner.damaged
		return content
	})
}

// refusal says why the whole text must not be acted on, if it must not.
func (s *Stream) refusal() error {
	switch {
	case len(s.damaged) > 0:
		return ErrDamaged
	case s.secret != "":
		return fmt.Errorf("%s: %w", s.secret, ErrSecret)
	case s.syntax:
		return ErrSyntax
	}
	return nil
}

// all restores a whole JSON value, or nothing of it. A token that replaced a number and still fills its string becomes
// that number again, and JSON inside a string stays valid. excuse removes the remnants that are mere text.
func (s *Stream) all(doc []byte, excuse func(damaged []string) []string) ([]byte, error) {
	tally := s.tally
	s.tally = new(Tally) // a refused value counts for nothing
	restored := s.Whole(string(doc))
	if len(s.damaged) > 0 {
		s.damaged = excuse(s.damaged)
	}
	if err := cmp.Or(s.refusal(), CheckWithheld(s.whole.Text)); err != nil {
		return nil, err
	}
	for _, c := range s.tally.counts {
		tally.add(c.Category, c.Action, c.Count)
	}
	if restored == s.whole.Text {
		return doc, nil
	}
	return []byte(restored), nil
}

// spell returns a value as it is written in place of the token.
func (t token) spell(value string) string {
	if t.urlEncoded {
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") // a plus is a space only in a query
	}
	return value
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
