package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// keywords cannot name a variable in a script, though they can name a method.
const keywords = " arguments await break case catch class const continue debugger default delete do else enum eval export" +
	" extends false finally for function if implements import in instanceof interface let new null package private" +
	" protected public return static super switch this throw true try typeof undefined var void while with yield "

// globalNames gives each worker the name of its object.
func globalNames(workers []string, reserved func(string) bool) []string {
	return assign(workers, "Worker", func(name string) bool {
		return strings.Contains(keywords, " "+name+" ") || reserved != nil && reserved(name)
	})
}

// MethodNames gives each tool the name of its method. JavaScript itself calls
// the methods named here, when an object is awaited, printed or returned.
func MethodNames(tools []string) []string {
	return assign(tools, "Tool", func(name string) bool {
		return slices.Contains([]string{"then", "toJSON", "toString", "valueOf", "constructor"}, name)
	})
}

// assign returns a distinct identifier for each of the distinct originals.
//
// A name is its original in camelCase, with suffix added if that is reserved.
// Where several want one name, an original that is spelled that way keeps it,
// and each of the others adds a hash of its own spelling. So the order of a list
// makes no difference, and no name is also the original of another entry.
func assign(originals []string, suffix string, reserved func(string) bool) []string {
	names := make([]string, len(originals))
	wanted, taken := map[string]int{}, map[string]bool{}
	for i, original := range originals {
		name := camelCase(original)
		if name == "" {
			name = strings.ToLower(suffix)
		}
		if reserved(name) {
			name += suffix
		}
		names[i] = name
		wanted[name]++
		taken[original] = true
	}
	for i, original := range originals {
		name := names[i]
		if name == original || wanted[name] == 1 && !taken[name] {
			continue
		}
		sum := sha256.Sum256([]byte(original))
		for size := 2; size <= len(sum); size++ {
			if names[i] = name + "_" + hex.EncodeToString(sum[:size]); !taken[names[i]] {
				break
			}
		}
		taken[names[i]] = true
	}
	return names
}

// camelCase joins the words of a name. It keeps capitals inside a word, so a
// name that is already in camelCase stays as it is.
func camelCase(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	shouted := name == strings.ToUpper(name)
	var b strings.Builder
	for i, word := range words {
		if shouted {
			word = strings.ToLower(word)
		}
		first, size := utf8.DecodeRuneInString(word)
		switch {
		case i > 0:
			b.WriteString(string(unicode.ToUpper(first)) + word[size:])
		case unicode.IsDigit(first):
			b.WriteString("_" + word)
		default:
			b.WriteString(lowerStart(word))
		}
	}
	return b.String()
}

// lowerStart lowers a leading capital or acronym: URLFetch gives urlFetch.
func lowerStart(word string) string {
	runes := []rune(word)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]); i++ {
		if i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}
