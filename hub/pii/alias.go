package pii

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Turn is one request to a model, and its reply. The model is shown each token as an alias, whose payload is a few
// digits of a keyed hash of the value, and the aliases in the reply are turned back by the tokens of that same request.
//
// A value that was detected, or whose token appeared, is masked wherever it recurs, with or without the words that
// identified it. Later parts never change the masking of earlier ones. A Turn is not safe for concurrent use.
type Turn struct {
	masker   *masker
	restored *Tally
	shown    map[string]string // the sealed payload of each alias
	recent   *RecentAliases
}

// NewTurn returns a turn that counts what it masks and what it restores.
func (e *Engine) NewTurn(recent *RecentAliases, masked, restored *Tally) *Turn {
	return &Turn{&masker{Engine: e, remembers: true, tally: masked}, restored, map[string]string{}, recent}
}

// MaskMember masks the next part of the request as [Engine.MaskJSON] does, but with aliases. The part is the value of
// key, which may say what it is.
func (t *Turn) MaskMember(key string, value []byte) ([]byte, error) {
	masked, err := t.masker.boundedJSON(value, key)
	return replacePayloads(masked, t.show), err
}

// MaskMedia is [Script.MaskMedia] for the next part. With own, a person or the provider chose the media, and it passes.
func (t *Turn) MaskMedia(data, mimeType string, own bool) (out string, withheld bool) {
	if !own {
		return t.masker.media(data, mimeType)
	}
	t.masker.tally.add(strings.ToUpper(mediaKind(mimeType)), Unscanned, 1)
	return data, false
}

// Observe remembers the values of the tokens and aliases in a part that must stay as it is.
func (t *Turn) Observe(part []byte) { t.masker.observe(string(replacePayloads(part, t.explain))) }

// show returns the payload that the model is to see.
func (t *Turn) show(tok token) string {
	if tok.isAlias() {
		t.Observe([]byte(tok.category + mark + tok.payload))
		return tok.payload
	}
	keys, payload := t.masker.keys, tok.payload
	id, alias := aliasOf(payload)
	earlier, taken := t.shown[alias]
	if taken && earlier == payload {
		return alias
	}
	held, authentic := keys.open(tok)
	if !authentic {
		return payload
	}
	if id != keys.current { // so that a value has one alias, whichever key has sealed it
		resealed, _ := nextToken(string(keys.appendToken(nil, held)), 0)
		payload = resealed.payload
		_, alias = aliasOf(payload)
		earlier, taken = t.shown[alias]
	}
	if taken && earlier != payload {
		return tok.payload
	}
	t.shown[alias] = strings.Clone(payload) // or it would hold on to all of its text
	t.recent.add(alias, t.shown[alias])
	return alias
}

// aliasOf reads the id of the key from a sealed payload, and makes an alias of the synthetic IV after it, which is a
// keyed hash of the category and the value.
func aliasOf(payload string) (id byte, alias string) {
	var head [9]byte
	_, _ = payloadEncoding.Decode(head[:], []byte(payload[:min(len(payload), 12)])) // a false payload does not open
	padded := 1e12 + binary.BigEndian.Uint64(head[1:])%1e12                         // its first digit keeps the zeros
	return head[0], strconv.FormatUint(padded, 10)[1:]
}

// explain returns the sealed payload of an alias, or else the payload as it is.
func (t *Turn) explain(tok token) string {
	if t == nil || !tok.isAlias() {
		return tok.payload
	}
	if payload, known := t.shown[tok.payload]; known {
		return payload
	}
	return t.recent.find(tok.payload)
}

func replacePayloads(part []byte, replace func(token) string) []byte {
	if !bytes.Contains(part, []byte(word)) {
		return part
	}
	text, out, done := inPlace(part), make([]byte, 0, len(part)), 0
	for t, ok := nextToken(text, 0); ok; t, ok = nextToken(text, t.end) {
		out = append(append(out, text[done:t.payloadAt]...), replace(t)...)
		done = t.payloadAt + len(t.payload)
	}
	return append(out, text[done:]...)
}

// NewStream returns a stream for a part of the reply. An alias that it does not restore becomes its sealed token.
func (t *Turn) NewStream(target Target) *Stream {
	return &Stream{engine: t.masker.Engine, turn: t, target: target, tally: t.restored}
}

// Uncounted returns the same turn for a part of the reply that repeats what has been restored and counted.
func (t *Turn) Uncounted() *Turn {
	return &Turn{t.masker, nil, t.shown, t.recent}
}

// RestoreInput restores the whole input of a tool, and fails as Script.Restore does. But text that only looks like
// a token may be written if it is in one of the given parts of the masked request, so that such a file can be edited.
func (t *Turn) RestoreInput(input []byte, target Target, given iter.Seq[[]byte]) ([]byte, error) {
	return t.NewStream(target).all(input, func(damaged []string) []string {
		seen := map[string]bool{}
		for part := range given {
			s := t.NewStream(Target{Sealed: true})
			s.Whole(string(part))
			for _, remnant := range s.damaged {
				seen[remnant] = true
			}
		}
		return slices.DeleteFunc(damaged, func(remnant string) bool { return seen[remnant] })
	})
}

// RecentAliases explain an alias that lives on in signed text after the client has cleared its source. They hold sealed
// tokens, and no values. The zero value is ready, and it is safe for concurrent use.
type RecentAliases struct {
	mu         sync.Mutex
	young, old map[string]string
	size       int // of young, in bytes
}

// generationSize bounds each of the two maps, at some 30,000 e-mail addresses.
const generationSize = 4 << 20

func (r *RecentAliases) add(alias, payload string) {
	const overhead = 80 // of an entry
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.young[alias] == payload || len(payload) > generationSize {
		return
	}
	if r.size += len(payload) + overhead; r.young == nil || r.size > generationSize {
		r.young, r.old, r.size = map[string]string{}, r.young, len(payload)+overhead
	}
	r.young[strings.Clone(alias)] = payload
}

// find returns the sealed payload, which then counts as recent again, or else the alias itself.
func (r *RecentAliases) find(alias string) string {
	r.mu.Lock()
	payload := cmp.Or(r.young[alias], r.old[alias])
	r.mu.Unlock()
	if payload == "" {
		return alias
	}
	r.add(alias, payload)
	return payload
}
