package pii

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"speedwave/hub/pii/internal/detect"
	"speedwave/hub/text"
)

const (
	maxSought  = 20
	maxNearest = 4
)

// A Reading says what the literals of a script's source stand for.
type Reading struct {
	// Texts has the tokens and values that the source spells, each with what the same would be in a result.
	Texts map[string]string
	// Numbers is the same for values that are JSON numbers there.
	Numbers map[string]string
	// Guesses counts the values in clear. Each can be compared with the tokens of results.
	Guesses int
	// Unread counts further ones beyond the limit, which stay as they are written.
	Unread int
}

// A soughtName is one whose token is in the source.
type soughtName struct {
	held  sealed
	found bool
}

var (
	lowerWord  = text.Pattern(`\b[a-z]+\b`)
	longNumber = text.Pattern(`\b\d(?:[ -]?\d){6,}\b`)
)

// tokenSearch matches a pattern for tokens, and divider an "@" that is no part of an address or a domain.
var (
	tokenSearch = text.Pattern(`TOKEN_?[^\w-]|EMAIL:?[^\w:]`)
	divider     = text.Pattern(`\W@\W`)
)

// plainPattern undoes the escapes that an address or a phone number needs in a regular expression.
var plainPattern = strings.NewReplacer(`\\.`, ".", `\\+`, "+", `\.`, ".", `\+`, "+")

// ReadSource reads a script's source as its data will be read, but leaves secrets as they are written.
func (s *Script) ReadSource(code string, maxGuesses int) Reading {
	m := s.lock(forScript, nil)
	defer s.mu.Unlock()
	s.inSource = true
	defer func() { s.inSource = false }()
	if s.spelled == nil { // otherwise it is a saved script that the first one calls
		s.spelled, s.picksTokens = map[string]bool{}, strings.Contains(code, `\[`) && tokenSearch().MatchString(code) && !divider().MatchString(code)
	}
	s.source += code + "\n"
	source := s.source
	// A word that the script itself spells tells its author nothing, and is more likely a key or a service than a name.
	s.names.Spared = sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for _, word := range lowerWord().FindAllString(source, -1) {
			words[word] = true
		}
		return words
	})

	r := Reading{Texts: map[string]string{}, Numbers: map[string]string{}}
	for t, ok := nextToken(code, 0); ok; t, ok = nextToken(code, t.end) {
		held, authentic := s.engine.keys.open(t)
		bare := t.category + mark + t.payload
		if !authentic || r.Texts[bare] != "" {
			continue
		}
		r.Texts[bare] = s.meaning(held)
		r.Texts["["+bare+"]"] = r.Texts[bare]
		if k, _ := s.engine.rules.kindOf(held.category); k == detect.Person && len(s.sought) < maxSought {
			s.sought = append(s.sought, soughtName{held: held})
		}
	}
	tokens := s.engine.NewStream(Target{Sealed: true}, nil)
	tokens.Whole(code)
	s.damaged = slices.DeleteFunc(append(s.damaged, tokens.damaged...), func(remnant string) bool {
		_, payload, _ := strings.Cut(strings.ToUpper(remnant), word)
		return payload == "" // the script looks for any token
	})

	code = plainPattern.Replace(code)
	for _, span := range m.detect(detect.Peel(code), "", detect.Place{}) {
		c, value := &s.engine.rules.categories[span.Kind], code[span.Start:span.End]
		switch {
		case span.Replacement != "" || c.Secret || r.Texts[value] != "":
		case r.Guesses == maxGuesses:
			r.Unread++
		default:
			r.Guesses++
			r.Texts[value] = s.meaning(sealed{category: c.Name, value: value})
			if strings.Trim(value, "0123456789") == "" {
				r.Numbers[value] = s.meaning(sealed{category: c.Name, value: value, flags: flagNumber})
			}
		}
	}
	for _, number := range longNumber().FindAllString(code, maxGuesses-r.Guesses) {
		if r.Texts[number] == "" && !s.spelled[number] {
			r.Guesses++
			s.spelled[number] = true
		}
	}
	return r
}

// Damaged returns the tokens in the source that stand for nothing, and that no result so far has quoted.
func (s *Script) Damaged() []string { return s.unquoted(slices.Clone(s.damaged)) }

func (s *Script) lookForSought(result string) {
	for i := range s.sought {
		s.sought[i].found = s.sought[i].found || strings.Contains(result, s.sought[i].held.value)
	}
}

// A Stranger is a name in the source that occurs in none of the results, although other names do.
type Stranger struct {
	Token string
	// Nearest are the tokens of similar names that do occur, the best first.
	Nearest []string
}

// Strangers returns those of the script so far.
func (s *Script) Strangers() (strangers []Stranger) {
	s.lock(forScript, nil)
	defer s.mu.Unlock()
	for _, name := range s.sought {
		if name.found {
			continue
		}
		if nearest, isStranger := s.nearest(name.held.value); isStranger {
			stranger := Stranger{Token: string(s.engine.keys.appendToken(nil, name.held))}
			for _, value := range nearest {
				token := s.engine.keys.appendToken(nil, sealed{category: name.held.category, value: value})
				stranger.Nearest = append(stranger.Nearest, string(token))
			}
			strangers = append(strangers, stranger)
		}
	}
	return strangers
}

// nearest returns the names of the results, and the words of them, that differ little from a name.
func (s *Script) nearest(name string) (nearest []string, isStranger bool) {
	folded := text.Fold(name)
	distances := map[string]int{}
	for r, inResults := range s.met {
		if !inResults || r.kind != detect.Person {
			continue
		}
		if isStranger = true; strings.Contains(r.value, name) {
			return nil, false // in a spelling of JSON's
		}
		for _, part := range append(strings.Fields(r.value), r.value) {
			distance := levenshtein.ComputeDistance(folded, text.Fold(part))
			if 3*distance <= max(len(folded), len(part)) {
				distances[part], distances[r.value] = distance, distance
			}
		}
	}
	nearest = slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(distances[a]-distances[b], len(a)-len(b), strings.Compare(a, b))
	})
	return nearest[:min(len(nearest), maxNearest)], isStranger
}
