package engine

import (
	"regexp"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"speedwave/hub/pii"
)

const noticeOfBlindSearch = "The script looked in masked text for what only a hidden value has, such as digits or the " +
	"part of an address before its @. It cannot see into tokens, so its answer may be wrong. Compare whole values, search " +
	"by an address's domain, or let the service search."

// tokens keeps the methods of strings truthful about text that holds tokens.
type tokens struct {
	watched bool
	cut     bool               // the script has taken a token apart
	needles map[string]*needle // by their text
}

// A needle is a text or a regular expression that the script has searched for.
type needle struct {
	digits, beforeAt, capitals bool // what it looks for
	aware                      bool // it spells a token's mark, so the script knows what it does
	// missed says that it failed where a token could hide a match, and hit that it has matched beside a token.
	missed, hit bool
}

// searchedBlindly reports whether the script may have missed what a token hides. A match elsewhere shows that a needle
// is meant for visible text, but says nothing about hidden digits.
func (t *tokens) searchedBlindly() bool {
	for _, n := range t.needles {
		if n.missed && (n.digits || !n.hit) {
			return true
		}
	}
	return t.cut
}

// watchTokens amends the methods that the script names. It is called when the script meets its first token.
func (w *world) watchTokens() {
	w.tokens = tokens{watched: true, needles: map[string]*needle{}}
	amend := func(holder func() *goja.Object, method string, f func(goja.FunctionCall, func(goja.FunctionCall) goja.Value) goja.Value) {
		if w.script.Names(method) {
			standard := holder().Get(method)
			w.replace(holder(), method, func(call goja.FunctionCall) goja.Value {
				return f(call, func(c goja.FunctionCall) goja.Value { return w.callOn(c.This, standard, c.Arguments...) })
			})
		}
	}
	text := func() *goja.Object { return w.vm.ToValue("").ToObject(w.vm).Prototype() }
	pattern := func() *goja.Object { return w.builtins.Get("RegExp").(*goja.Object).Get("prototype").(*goja.Object) }

	for _, method := range [...]string{"toLowerCase", "toLocaleLowerCase"} {
		amend(text, method, w.lowerAroundHeads)
	}
	for _, method := range [...]string{"includes", "indexOf", "lastIndexOf", "startsWith", "endsWith", "search", "match", "matchAll"} {
		amend(text, method, func(call goja.FunctionCall, standard func(goja.FunctionCall) goja.Value) goja.Value {
			return w.search(method, call.This, call.Argument(0), func(in goja.Value) goja.Value {
				return standard(goja.FunctionCall{This: in, Arguments: call.Arguments})
			})
		})
	}
	for _, method := range [...]string{"slice", "substring", "substr", "replace", "replaceAll"} {
		amend(text, method, w.cutValue)
	}
	for _, method := range [...]string{"test", "exec"} {
		amend(pattern, method, func(call goja.FunctionCall, standard func(goja.FunctionCall) goja.Value) goja.Value {
			return w.search(method, call.Argument(0), call.This, func(in goja.Value) goja.Value {
				return standard(goja.FunctionCall{This: call.This, Arguments: []goja.Value{in}})
			})
		})
	}
}

// lowerAroundHeads changes only the handle of a token. The token of a value in lower case then equals itself in lower
// case, and a search for "email" or "token" does not find it.
func (w *world) lowerAroundHeads(call goja.FunctionCall, standard func(goja.FunctionCall) goja.Value) goja.Value {
	if !goja.IsString(call.This) || !pii.HasToken(call.This.String()) {
		return standard(call)
	}
	lower := func(part string) string {
		return standard(goja.FunctionCall{This: w.vm.ToValue(part), Arguments: call.Arguments}).String()
	}
	return w.vm.ToValue(mapAroundHeads(call.This.String(), lower, func(head string) string { return head }))
}

// cutValue notes that the script takes a part of a value that is one token, as it would the digits of a phone number.
func (w *world) cutValue(call goja.FunctionCall, standard func(goja.FunctionCall) goja.Value) goja.Value {
	result := standard(call)
	whole, ok := call.This.(goja.String)
	if ok && whole.Length() <= longestValue && strings.HasPrefix(whole.String(), "[") && !pii.HasToken(result.String()) {
		_, domain, isAddress := strings.Cut(whole.String(), "]@")
		isDomain := isAddress && strings.Contains("@"+domain, result.String()) // which is in clear
		w.tokens.cut = w.tokens.cut || !isDomain && needlePattern().wholeToken.MatchString(whole.String())
	}
	return result
}

func mapAroundHeads(text string, around, within func(string) string) string {
	var out strings.Builder
	done := 0
	for _, head := range pii.Heads(text) {
		out.WriteString(around(text[done:head.Start]) + within(text[head.Start:head.End]))
		done = head.End
	}
	return out.String() + around(text[done:])
}

type needlePatterns struct{ digits, beforeAt, wholeToken *regexp.Regexp }

var needlePattern = sync.OnceValue(func() needlePatterns {
	return needlePatterns{
		// Digits with the signs of a phone number or of a regular expression, and no words.
		digits: regexp.MustCompile(`^(?:[^\pL#]|\\[sb])*(?:\d\d|\\d|0-9)(?:[^\pL]|\\[dsb])*$`),
		// Text before an "@", or what looks like it, such as anna.nowak or client7.
		beforeAt:   regexp.MustCompile(`[\w\]+*}]@|^\pL+(?:\\?\.\pL{5,}|\d+)$`),
		wholeToken: regexp.MustCompile(`^` + pii.TokenPattern(`\w+`) + `(?:@\S+)?$`),
	}
})

// longestValue is more than a token with the longest domain.
const longestValue = 400

// search runs a search, and notes if what it looks for could be hidden in a token.
func (w *world) search(method string, haystack, sought goja.Value, run func(in goja.Value) goja.Value) goja.Value {
	regex, isRegex := sought.(*goja.Object)
	if isRegex {
		sought = regex.Get("source")
	}
	in, isText := haystack.(goja.String)
	if !isText || sought == nil || !goja.IsString(sought) || in.Length() <= longestValue && !pii.HasToken(in.String()) {
		return run(haystack)
	}
	n := w.tokens.needle(sought.String())
	if n.aware {
		return run(haystack)
	}
	returnsText := method == "exec" || strings.HasPrefix(method, "match")
	if !returnsText && (n.capitals || isRegex && regex.Get("ignoreCase").ToBoolean()) {
		// In capitals or without regard to case, "email" or "card" would be found in a token's head.
		blank := func(head string) string { return strings.Repeat("_", len(head)) }
		haystack = w.vm.ToValue(mapAroundHeads(in.String(), func(s string) string { return s }, blank))
	}
	result := run(haystack)
	// The result of matchAll says nothing yet, and a list of all digits may lack some.
	lists := method == "matchAll" || n.digits && isRegex && method == "match" && regex.Get("global").ToBoolean()
	found := result.ToBoolean() && !lists
	if goja.IsNumber(result) {
		found = result.ToInteger() >= 0
	}
	switch {
	case found:
		n.hit = true
	case !n.missed && (n.digits || n.beforeAt || in.Length() <= longestValue):
		forDomain := method == "endsWith" || strings.HasPrefix(sought.String(), "@") || strings.HasSuffix(sought.String(), "$")
		mayBeLocal := n.beforeAt && (!forDomain || strings.Contains(sought.String(), "@"))
		for _, head := range pii.Heads(in.String()) {
			n.missed = n.missed || head.Email && mayBeLocal || !head.Email && n.digits ||
				head.Start == 1 && (!head.Email || !forDomain) && needlePattern().wholeToken.MatchString(in.String())
		}
	}
	return result
}

func (t *tokens) needle(text string) *needle {
	if t.needles[text] == nil {
		t.needles[text] = &needle{
			digits: needlePattern().digits.MatchString(text), beforeAt: needlePattern().beforeAt.MatchString(text),
			aware:    strings.Contains(strings.ToUpper(text), "TOKEN_"),
			capitals: len(text) > 2 && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "",
		}
	}
	return t.needles[text]
}
