package detect

import (
	"slices"
	"strings"
)

// The finders in this file find the keys of any service: a long generated value, and a word that says what it is.

const shortestKey = 20

// isGenerated recognises a value that no person made of words: it has digits, letters and a long run of them.
func isGenerated(value string) bool {
	runs := strings.FieldsFunc(value, func(r rune) bool { return r == '-' || r == '_' || r == '.' || r == '/' })
	return len(value) >= shortestKey && only(strings.TrimRight(value, "="), base64URL|base64Std|dot) &&
		!strings.Contains(value, "ABCDEFGH") &&
		slices.ContainsFunc(runs, func(run string) bool {
			return len(run) >= shortestKey/2 && classesOf(run)&digit != 0 &&
				(looksRandom(run) || len(value) == uuidLength) &&
				(only(run, hexDigit) || wordsOfName(run) == nil)
		})
}

const uuidLength = 36

// isNamedKey recognises a generated value whose name has a word such as "key" anywhere, as in stripeKey and TOKEN_CI.
func isNamedKey(name, value string) bool {
	if len(value) < shortestKey {
		return false
	}
	level := keyMentionOf(name)
	if level == harmless {
		return false
	}
	has := classesOf(value)
	mayBeHashOrPath := has&(upper|lower) != upper|lower || has&plusSlash != 0
	return (level == sensitive || !mayBeHashOrPath) && has&dot == 0 && isGenerated(value)
}

var (
	keyWords = setOf(`key apikey token secret credential credentials password`)
	// otherKeyWords say that the value only names a key, or is a key of another kind.
	otherKeyWords = setOf(`id ids name file path dir url uri arn ref sha hash digest fingerprint alphabet chars public
		pub publishable cache primary foreign partition row sort object idempotency dedup routing issue project gpg
		host address hex ` + strings.Join(pagingWords, " "))
	keyMentions memo[sensitivity]
)

// keyMentionOf says whether a name mentions a key. That word alone is ambiguous, as maps and caches have keys too.
func keyMentionOf(name string) sensitivity {
	return keyMentions.of(name, func(name string) sensitivity {
		switch words := wordsOfKey(name); {
		case len(name) > LongestKey, !slices.ContainsFunc(words, keyWords.has),
			slices.ContainsFunc(words, otherKeyWords.has):
			return harmless
		case len(words) == 1:
			return ambiguous
		}
		return sensitive
	})
}

// namedKey reads the value at start if it is such a key.
func (s *Scanner) namedKey(name string, start int) {
	if start = skip(s.text, start+backslashesAt(s.text, start), quote); start >= s.valueEnd &&
		keyMentionOf(name) != harmless {
		if end := credentialEnd(s.text, start); isNamedKey(name, s.text[start:end]) && byteAt(s.text, end) != '(' {
			s.valueEnd = s.found(start, end)
		} else if end-start > longestLead {
			s.valueEnd = end
		}
	}
}

// prefixedKey reads a key such as acme_live_… by the underscore at at, before its generated part. Services write
// ids in that way too, but those are shorter or hexadecimal, so such a key needs a telling word in its prefix.
func (s *Scanner) prefixedKey(at, body int) int {
	const longestPrefix, longerThanIDs = 24, 30
	text := s.text
	end := skip(text, body, alnum)
	if end-body < shortestKey {
		return at
	}
	start := skipBack(text[:at], at, lower|digit|underscore)
	if at-start < 2 || at-start > longestPrefix || !is(text[start], lower) ||
		is(byteAt(text, start-1), base64Std|base64URL|dot) {
		return at
	}
	isKey := end-body >= longerThanIDs && !only(text[body:end], hexDigit) && at-start <= longestPrefix/2
	for word := range strings.SplitSeq(text[start:at], "_") {
		switch word {
		case "pk", "pub", "cs", "id", "msg", "req", "call", "toolu", "file", "user", "org": // public keys, and ids
			return at
		case "sk", "key", "api", "pat", "secret", "token", "live":
			isKey = true
		}
	}
	if after := byteAt(text, end); !isKey || !isGenerated(text[body:end]) || after == '(' || after == '.' &&
		is(byteAt(text, end+1), letter) {
		return at
	}
	return s.found(start, skip(text, end, base64URL))
}

// webhook reads the path of a URL that lets anybody post, which has "hook" before a generated word.
func (s *Scanner) webhook(start, end int) int {
	if before := byteAt(s.text, start-1); before != '/' && before != '.' || start < s.keyEnd {
		return start
	}
	from := skip(s.text, end, base64URL|dot)
	to := skip(s.text, from, base64URL|plusSlash|atSign)
	s.keyEnd = to
	isURL := strings.Contains(s.text[skipBack(s.text, start, base64URL|dot|plusSlash):start], "//")
	if isURL && !is(byteAt(s.text, to+1), letter) &&
		slices.ContainsFunc(strings.Split(s.text[from:to], "/"), isGenerated) {
		return s.found(from+1, to)
	}
	return start
}
