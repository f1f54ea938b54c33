package pii

import (
	"strings"

	"speedwave/hub/text"
)

// plainHead undoes the usual encodings of what stands before a token's word, once that is in upper case.
var plainHead = strings.NewReplacer(`\`, "", "%253A", ":", "%3A", ":", "&#58;", ":", "&#X3A;", ":", "&COLON;", ":",
	"%255B", "[", "%5B", "[", "&#91;", "[", "&#X5B;", "[")

// remnants appends what is left of tokens in a text that has none which opens: those that were cut, altered, put in
// another letter case or encoded. Each is given without its punctuation, so that it is the same in JSON and outside.
func (set *ruleSet) remnants(found []string, text string) []string {
	const stem = "token"
	// Each has a bracket or the stem's rarest letter, for which a search is fast. next has the next place of each.
	const sought = "[kK"
	next := [len(sought)]int{-1, -1, -1}
	for place := -1; place < len(text); {
		for i := range next {
			if next[i] == place {
				before, _, _ := strings.Cut(text[place+1:], sought[i:i+1])
				next[i] += 1 + len(before)
			}
		}
		place = min(next[0], next[1], next[2])
		var remnant string
		if at := place - len("to"); strings.HasPrefix(text[place:], "[") {
			remnant = set.cutHead(text[place+1:])
		} else if at >= 0 && at+len(stem) < len(text) && strings.EqualFold(text[at:at+len(stem)], stem) {
			remnant = set.lookalike(text[max(0, at-2*maxCategoryName):at], text[at:at+len(stem)], text[at+len(stem):])
		}
		if remnant != "" {
			found = append(found, remnant)
		}
	}
	return found
}

// cutHead recognises a token that ends before its payload, in the text after its bracket.
func (set *ruleSet) cutHead(text string) string {
	category := run(text, categoryBytes)
	rest, isHead := strings.CutPrefix(text[len(category):], ":")
	if !isHead {
		return ""
	}
	// After a bare colon only the end of a string or line, or an ellipsis, tells it from a note such as [PHONE: none].
	part := run(rest, payloadBytes)
	ends := part != "" || rest == "" || strings.IndexAny(rest[:min(len(rest), len("…"))], "\"\\\n.…") == 0
	if _, known := set.kindOf(category); known && ends && part != word && strings.HasPrefix(word, part) {
		return category + ":" + part
	}
	return ""
}

// lookalike judges the word "token" by the text on both sides of it. Source code has the word, and even the mark, by
// chance: line[START:TOKEN_END], {email:token_owner}, https://USERNAME:TOKEN_HERE@host.
func (set *ruleSet) lookalike(before, stem, after string) string {
	const enough = 128 // of a payload; reading all of it at each of many words would take quadratic time
	if after = strings.TrimLeft(after, `\`); !strings.HasPrefix(after, "_") && !strings.HasPrefix(after, "-") {
		return ""
	}
	t := token{payload: run(after[1:min(len(after), enough)], payloadBytes)}
	head, isUpper := plainHead.Replace(strings.ToUpper(before)), stem+after[:1] == word
	generated := t.isAlias() || isHandle(t.payload) || looksSealed(t.payload)
	isName := len(t.payload) > 1 && strings.Trim(t.payload, categoryBytes) == "" && t.payload[0] > '9'
	marked := isUpper && strings.HasSuffix(head, ":")
	for _, c := range set.categories {
		named := strings.HasSuffix(strings.TrimRight(head, ":_- "), c.Name)
		if named && (generated || strings.HasSuffix(head, "["+c.Name+":") || marked && !isName) {
			return c.Name + ":" + stem + after[:1] + t.payload
		}
	}
	if isUpper && generated || marked && !isName && len(t.payload) >= shortestPayload {
		return word + t.payload
	}
	return ""
}

// looksSealed tells a payload, in any letter case, from a long name.
func looksSealed(payload string) bool {
	isMixed := strings.ToUpper(payload) != payload && strings.ToLower(payload) != payload
	return len(payload) >= shortestPayload && (isMixed || notWords().MatchString(payload))
}

// notWords matches what a name does not have: a very long word, or digits inside words more than once.
var notWords = text.Pattern(`[^_-]{15}|\d\pL.*\d\pL`)

func isHandle(payload string) bool {
	return len(payload) == handleLength && strings.Trim(strings.ToLower(payload), handleLetters) == ""
}
