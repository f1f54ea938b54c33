package detect

import (
	"slices"
	"strings"

	"speedwave/hub/text"
)

// LongestKey bounds the text that is read as the name of a value.
const LongestKey = 64

// sensitivity is how surely a field's name says that its value is a secret.
type sensitivity uint8

const (
	harmless  sensitivity = iota
	ambiguous             // a lexer has tokens too, so the value must look like a credential
	sensitive
)

// A secretWord is the last word of a name, which says that the value is a secret.
type secretWord struct {
	words []string
	level sensitivity
	// after lists, for each level, the words that give that level instead when they stand before this one.
	after levelWords
	// suffix lets the word also end a longer one, as in PGPASSWORD.
	suffix bool
	// compound has the rest of such a longer word count as the word before, as in APIKEY.
	compound bool
}

type levelWords [sensitive + 1][]string

var secretWords = [...]secretWord{
	{words: []string{"cvv", "cvc", "hasło", "haslo", "pwd"}, level: sensitive},
	{words: []string{"requirepass", "masterauth", "rootpw", "bindpw", "dbpass", "authpass", "storepass"},
		level: sensitive},
	{words: []string{"auth", "credential", "credentials", "passwords", "secrets"}, level: ambiguous},
	{words: []string{"pass", "pw"}, level: ambiguous, after: levelWords{
		sensitive: {"db", "user", "admin", "root", "smtp", "mail", "ftp", "mysql", "postgres", "pg", "redis", "default",
			"auth"},
	}},
	{words: []string{"password", "passwd", "passphrase", "secret"}, level: sensitive, suffix: true, after: levelWords{
		ambiguous: {"change", "forgot", "lost", "wrong", "invalid", "enter", "show", "has", "require", "label",
			"field"}, // more often a flag or a caption
	}},
	{words: []string{"key"}, level: harmless, suffix: true, compound: true, after: levelWords{
		sensitive: {"api", "secret", "private", "access", "signing", "encryption", "master", "auth"},
		ambiguous: {"app", "account", "client", "license", "session", "subscription", "shared", "service", "admin",
			"deploy", "hmac", "jwt"},
	}},
	{words: []string{"token"}, level: ambiguous, suffix: true, compound: true, after: levelWords{
		sensitive: {"access", "refresh", "auth", "oauth", "api", "private", "secret", "bearer", "session", "bot"},
		harmless:  pagingWords,
	}},
}

// pagingWords name the tokens that a script has to hand back.
var pagingWords = []string{"page", "starting", "next", "prev", "previous", "continuation", "pagination", "cursor",
	"sync", "delta", "resume", "progress", "cancellation", "idempotency"}

// qualifiers may follow a secret's name without changing what it is, as in password_hash and SECRET_KEY_BASE.
var qualifiers = []string{"hash", "digest", "confirmation", "confirm", "base", "value", "prod", "production", "staging",
	"local", "dev", "test", "old", "new"}

// textTypes may stand between a secret's name and its value, as in `password: str = …`.
var textTypes = []string{"str", "string", "bytes"}

const authorizationHeader, cookieHeader = "authorization", "cookie"

// sensitivityOf judges a name in any of the usual spellings by its last words:
// db_password and PGPASSWORD hold a secret, password_hint and token_count do not.
func sensitivityOf(name string) sensitivity {
	name = name[:skipBack(name, len(name), digit|underscore)]
	if !mayEndName(name, len(name)) {
		return harmless
	}
	return sensitivities.of(name, sensitivityOfWords)
}

var sensitivities memo[sensitivity]

func sensitivityOfWords(name string) sensitivity {
	words := append([]string{"", ""}, wordsOfKey(name)...) // so that the last always has one before it
	for slices.Contains(qualifiers, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	for _, row := range secretWords {
		for _, word := range row.words {
			before, ends := strings.CutSuffix(words[len(words)-1], word)
			if !ends || before != "" && !row.suffix {
				continue
			}
			if before == "" || !row.compound {
				before = words[len(words)-2]
			}
			for level, others := range row.after {
				if slices.Contains(others, before) {
					return sensitivity(level)
				}
			}
			return row.level
		}
	}
	return harmless
}

// nameEndings marks the last two bytes of every word above. Their low five bits are the same in both letter cases.
var nameEndings = func() (endings [32][32]bool) {
	words := slices.Concat(qualifiers, textTypes, []string{authorizationHeader, cookieHeader})
	for _, row := range secretWords {
		words = append(words, row.words...)
	}
	for _, word := range words {
		for _, spelling := range []string{word, strings.ToUpper(word)} { // beyond ASCII, the cases differ in other bits
			endings[spelling[len(spelling)-2]%32][spelling[len(spelling)-1]%32] = true
		}
	}
	return endings
}()

// mayEndName is a quick test of the two bytes before end, which spares most names a closer look. It passes every name
// that ends in a word above, or in punctuation that may close a name.
func mayEndName(text string, end int) bool {
	last := byteAt(text, end-1)
	if is(last, letter|foreign) {
		return nameEndings[byteAt(text, end-2)%32][last%32]
	}
	return among(last, `\]"'_*`)
}

// isSecretMember reports whether all of a JSON string or number is a secret, by its key.
func isSecretMember(key, value string) bool {
	level := sensitivityOf(key)
	if level == harmless || isCaption(key, value) || isPlaceholder(key, value) || only(value, digit) && len(value) < 3 {
		return false
	}
	return level == sensitive || looksLikeCredential(value) || len(value) >= 12 && only(value, letter|hyphen) ||
		len(value) >= shortestKey && only(value, digit)
}

func looksLikeCredential(value string) bool {
	return len(value) >= 6 && looksRandom(value) && !strings.ContainsAny(value, " ()")
}

func isCredentialHeader(name string) bool {
	return strings.EqualFold(name[max(0, len(name)-len(authorizationHeader)):], authorizationHeader) ||
		strings.EqualFold(name, cookieHeader) || strings.EqualFold(name, "set-"+cookieHeader)
}

// wordsOfKey returns the last words of a name in any naming style, in lower case and without accents.
func wordsOfKey(key string) (words []string) {
	for end := len(key); end > max(0, len(key)-LongestKey); end-- {
		if start := wordStart(key, end); start < end {
			words, end = append(words, text.Fold(key[start:end])), start+1
		}
	}
	slices.Reverse(words)
	return words
}
