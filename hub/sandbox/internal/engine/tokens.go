package engine

import (
	"strings"

	"github.com/dop251/goja"

	"speedwave/hub/pii"
	"speedwave/hub/text"
)

const noticeOfBlindSearch = "The script looked in masked text for what only a hidden value has, such as digits or " +
	"the part of an address before its @. It cannot see into tokens, so its answer may be wrong. Compare whole " +
	"values, search by an address's domain, or let the service search."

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
	w.amendNamed("String", "toLowerCase toLocaleLowerCase", w.lowerAroundHeads)
	w.amendNamed("String", "slice substring substr replace replaceAll", w.cutValue)
	w.amendNamed("String", "includes indexOf lastIndexOf startsWith endsWith search match matchAll",
		func(method string, call goja.FunctionCall, standard goja.Value) goja.Value {
			run := func(in goja.Value) goja.Value { return w.callOn(in, standard, call.Arguments...) }
			return w.search(method, call.This, call.Argument(0), run)
		})
	w.amendNamed("RegExp", "test exec", func(method string, call goja.FunctionCall, standard goja.Value) goja.Value {
		run := func(in goja.Value) goja.Value { return w.callOn(call.This, standard, in) }
		return w.search(method, call.Argument(0), call.This, run)
	})
}

// lowerAroundHeads changes only the handle of a token. The token of a value in lower case then equals itself in lower
// case, and a search for "email" or "token" does not find it.
func (w *world) lowerAroundHeads(_ string, call goja.FunctionCall, standard goja.Value) goja.Value {
	if !goja.IsString(call.This) || !pii.HasToken(call.This.String()) {
		return w.callOn(call.This, standard, call.Arguments...)
	}
	lower := func(part string) string { return w.callOn(w.vm.ToValue(part), standard, call.Arguments...).String() }
	return w.vm.ToValue(mapAroundHeads(call.This.String(), lower, func(head string) string { return head }))
}

// cutValue notes that the script takes a part of a value that is one token, as it would the digits of a phone number.
func (w *world) cutValue(_ string, call goja.FunctionCall, standard goja.Value) goja.Value {
	result := w.callOn(call.This, standard, call.Arguments...)
	whole, ok := call.This.(goja.String)
	isShort := ok && whole.Length() <= longestValue
	if isShort && strings.HasPrefix(whole.String(), "[") && !pii.HasToken(result.String()) {
		_, domain, isAddress := strings.Cut(whole.String(), "]@")
		isDomain := isAddress && strings.Contains("@"+domain, result.String()) // which is in clear
		w.tokens.cut = w.tokens.cut || !isDomain && wholeToken().MatchString(whole.String())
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

var (
	// seeksDigits matches digits with the signs of a phone number or of a regular expression, and no words.
	seeksDigits = text.Pattern(`^(?:[^\pL#]|\\[sb])*(?:\d\d|\\d|0-9)(?:[^\pL]|\\[dsb])*$`)
	// seeksBeforeAt matches text before an "@", or what looks like it, such as anna.nowak or client7.
	seeksBeforeAt = text.Pattern(`[\w\]+*}]@|^\pL+(?:\\?\.\pL{5,}|\d+)$`)
	wholeToken    = text.Pattern(`^` + pii.TokenPattern(`\w+`) + `(?:@\S+)?$`)
)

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
	spelled := sought.String()
	n := w.tokens.needle(spelled)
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
		forDomain := method == "endsWith" || strings.HasPrefix(spelled, "@") || strings.HasSuffix(spelled, "$")
		mayBeLocal := n.beforeAt && (!forDomain || strings.Contains(spelled, "@"))
		for _, head := range pii.Heads(in.String()) {
			n.missed = n.missed || head.Email && mayBeLocal || !head.Email && n.digits ||
				head.Start == 1 && (!head.Email || !forDomain) && wholeToken().MatchString(in.String())
		}
	}
	return result
}

func (t *tokens) needle(text string) *needle {
	if t.needles[text] == nil {
		t.needles[text] = &needle{
			digits: seeksDigits().MatchString(text), beforeAt: seeksBeforeAt().MatchString(text),
			aware:    strings.Contains(strings.ToUpper(text), "TOKEN_"),
			capitals: len(text) > 2 && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "",
		}
	}
	return t.needles[text]
}
