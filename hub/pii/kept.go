package pii

import (
	"maps"
	"slices"
)

// Kept is a script's value as it waits for a later script: with sealed tokens, and with what was known of its names.
type Kept struct {
	doc   []byte
	names []readable
}

// Size returns about how many bytes it takes.
func (k Kept) Size() int { return len(k.doc) + 64*len(k.names) }

// Keep takes a JSON value as the script has it.
func (s *Script) Keep(doc []byte) Kept {
	s.lock(forScript, nil)
	defer s.mu.Unlock()
	return Kept{s.sealJSON(doc), slices.Collect(maps.Keys(s.met))}
}

// Recall returns a kept value as this script sees it, and has its names masked in all that leaves. It looks for no new
// values: the script would get back something else than it kept, and could test any number of guesses.
func (s *Script) Recall(k Kept) []byte {
	s.lock(forScript, nil)
	defer s.mu.Unlock()
	for _, name := range k.names {
		s.meet(name.value, name.kind)
	}
	doc, out, done := inPlace(k.doc), make([]byte, 0, len(k.doc)), 0
	s.lookForSought(doc)
	for t, ok := nextToken(doc, 0); ok; t, ok = nextToken(doc, t.end) {
		if held, authentic := s.engine.keys.open(t); authentic && t.opened && t.closed && !t.urlEncoded && doc[t.start] == '[' {
			out, done = append(append(out, doc[done:t.start]...), escapeJSON(s.meaning(held))...), t.end
		}
	}
	s.noteQuoted(doc)
	return append(out, doc[done:]...)
}
