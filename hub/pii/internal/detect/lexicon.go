package detect

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"speedwave/hub/text"
)

// A wordRole is a set of what a word says about its neighbours. prose.txt explains each.
type wordRole uint16

const (
	roleTitle wordRole = 1 << iota
	roleLead
	roleClosing
	roleVerb
	roleParticle
	roleJoint
	rolePatron
	roleBody
	roleEponym
	roleArticle
	roleGiven
	roleRule // it leads a [phraseRule]

	rolesBeforeName = roleTitle | roleLead | rolePatron
)

//go:embed prose.txt
var roleLines string

// A lexicon has the words that matter in running text, and finds the places where one may stand.
type lexicon struct {
	roles map[string]wordRole
	rules map[string][]compiledRule // by their leads

	// A head is the byte before a word and its first three, as a code of five bits each. heads marks those of the words
	// worth reading, so that the others cost no branch. Its last entry stands for all that lie within a word.
	codes [256]uint8
	heads [2<<15 + 1]bool
}

type compiledRule struct {
	phraseRule
	compiled func() *regexp.Regexp
}

// The codes of bytes.
const (
	codeGap     = iota // a word may begin after it
	codeForeign        // a byte beyond ASCII, after which a capital may begin a word
	codeAccent         // the first byte of a Latin letter beyond ASCII
	codeCapital
	codeGlue
	codeA // and those of the other small letters
)

var theLexicon = sync.OnceValue(func() *lexicon {
	l := &lexicon{roles: map[string]wordRole{}, rules: map[string][]compiledRule{}}
	for c := range byte(0xff) {
		switch {
		case is(c, lower):
			l.codes[c] = codeA + c - 'a'
		case is(c, upper):
			l.codes[c] = codeCapital
		case 0xc3 <= c && c <= 0xc8:
			l.codes[c] = codeAccent
		case is(c, foreign):
			l.codes[c] = codeForeign
		case is(c, wordByte) || c == '/':
			l.codes[c] = codeGlue
		}
	}
	for head := range len(l.heads) - 1 {
		first, second := head>>10&31, head>>5&31
		l.heads[head] = first == codeAccent || first == codeCapital && second != codeGlue
	}
	for i, name := range strings.Fields("title lead closing verb particle joint patron body eponym article given") {
		for line := range strings.Lines(roleLines) {
			if words, ok := strings.CutPrefix(line, name+" "); ok {
				for _, word := range strings.Fields(words) {
					if l.roles[word] |= 1 << i; 1<<i == roleGiven {
						l.addHead(word)
					}
				}
			}
		}
	}
	for _, rule := range phraseRules {
		compiled := text.Pattern(`^(?:` + rule.regex + `)`)
		for _, lead := range strings.Fields(rule.leads) {
			key := strings.ToLower(lead)
			l.roles[key] |= roleRule
			if l.rules[key] = append(l.rules[key], compiledRule{rule, compiled}); is(lead[0], lower) {
				l.addHead(lead)
			}
		}
	}
	return l
})

func (l *lexicon) addHead(word string) {
	l.heads[int(l.codes[word[0]])<<10|int(l.codes[word[1]])<<5|int(l.codes[byteAt(word, 2)])] = true
}

// nextHead returns where the next word worth reading begins, from at on, or -1.
func (l *lexicon) nextHead(text string, at int) int {
	const last = uint32(len(l.heads) - 1)
	head := uint32(codeGlue<<10|codeGlue<<5|codeGlue)<<5 | uint32(l.codes[byteAt(text, at-1)])
	for i, c := range []byte(text[min(at, len(text)):]) {
		if head = head<<5 + uint32(l.codes[c]); l.heads[min(head&(1<<20-1), last)] {
			return at + i - 2
		}
	}
	return -1
}

// rulesAt returns the rules to try at a word.
func (l *lexicon) rulesAt(text string, w proseWord, role wordRole) []compiledRule {
	word, after := text[w.start:w.end], text[w.end:min(len(text), w.end+6)]
	var rules []compiledRule
	if role&roleRule != 0 {
		rules = l.rules[strings.ToLower(word)]
	}
	switch {
	case w.form != lowerCase && byteAt(text, w.start-5) == '-' && is(byteAt(text, w.start-2), digit):
		return slices.Concat(l.rules[postcodeShape], rules)
	case w.form == titleCase && len(after) > 1 && after[0] == ' ' && is(after[1], digit) && isPolishAdjective(word):
		return slices.Concat(l.rules[streetShape], rules)
	case (len(word) == 2 || len(word) == 3) && only(word, upper) && len(after) == 6 && only(after, digit|blank):
		return slices.Concat(l.rules[serialShape], rules)
	}
	return rules
}

var roles memo[wordRole]

func roleOf(word string) wordRole {
	return roles.of(word, func(word string) wordRole { return theLexicon().roles[strings.ToLower(word)] })
}
