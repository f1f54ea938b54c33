package engine

import (
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// junkWords are what JavaScript writes for a value that has no text, each in its first spelling. Data with one of the
// other spellings also excuses the word, since a script may change the case of its data.
var junkWords = [...][]string{
	{"undefined", "Undefined", "UNDEFINED"}, {"NaN"}, {"Invalid Date"}, {"[object "}, {"[native code]"},
}

// junk finds the junkWords in arguments, except those that came from the script's data or its own literals.
type junk struct {
	known       [len(junkWords)]bool // the words that occur in data or literals
	unread      []string             // data and literals that have not been searched yet
	unreadBytes int
	// made are the slips that the hook joined has seen. They are junk even where the word is known.
	made []slip
}

// A slip is a word that stands for a missing value, with the literal text around it.
type slip struct{ word, text string }

// learn notes data, or a literal of the script. Few scripts ever send one of the words, so the search is put off until
// one does, or until too much text has piled up.
func (j *junk) learn(text string) {
	const mostUnread = 8 << 20
	j.unread = append(j.unread, text)
	if j.unreadBytes += len(text); j.unreadBytes > mostUnread {
		j.catchUp()
	}
}

func (j *junk) catchUp() {
	for _, text := range j.unread {
		for i, spellings := range junkWords {
			j.known[i] = j.known[i] || slices.ContainsFunc(spellings, func(word string) bool { return holds(text, word) })
		}
	}
	j.unread, j.unreadBytes = nil, 0
}

// in returns the junk in a text, or "".
func (j *junk) in(text string) string {
	for i, spellings := range junkWords {
		if word := spellings[0]; !j.known[i] && holds(text, word) {
			if j.catchUp(); !j.known[i] {
				return strings.Replace(word, "[object ", "[object …]", 1)
			}
		}
	}
	for _, s := range j.made {
		if text == s.text || s.text != s.word && strings.Contains(text, s.text) {
			return s.word
		}
	}
	return ""
}

// holds reports whether a text has a word. Base64 and tokens spell a short one by chance, which does not count.
func holds(text, word string) bool {
	const shortWord, longRun = 3, 24
	const base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_"
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 || len(word) > shortWord {
			return at >= 0
		}
		start, end := len(strings.TrimRight(text[:from+at], base64)), len(text)-len(strings.TrimLeft(text[from+at:], base64))
		if end-start < longRun {
			return true
		}
		from = end
	}
}

// joined is the hook [source.Joined]. It records a slip if the value has no text of its own.
func (w *world) joined(call goja.FunctionCall) goja.Value {
	value := call.Argument(0)
	object, isObject := value.(*goja.Object)
	switch {
	case goja.IsString(value):
		return value
	case goja.IsUndefined(value), goja.IsNull(value), goja.IsNaN(value), goja.IsInfinity(value):
	case isObject && isCallable(value):
	case isObject && object.Get("toString") == w.objectProto.Get("toString") && object.GetSymbol(goja.SymToPrimitive) == nil:
	default:
		return value
	}
	word, joint := value.String(), w.script.Joints[call.Argument(1).ToInteger()]
	s := slip{word, joint.Before + word + joint.After}
	if trimmed := strings.TrimSpace(s.text); trimmed != word {
		s.text = trimmed // as the script may do later
	}
	if !slices.Contains(w.junk.made, s) {
		w.junk.made = append(w.junk.made, s)
	}
	return value
}
