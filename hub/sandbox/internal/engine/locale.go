package engine

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"speedwave/hub/text"

	"github.com/dop251/goja"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// localeData returns the patterns of a locale, which locales.mjs wrote.
func (w *world) localeData(tag string) goja.Value {
	return w.decode(inPlace(must(files.ReadFile("lib/locales/" + tag + ".json"))))
}

// zones and collators are costly to make, and hold nothing of a script's.
var (
	zones     = map[string]*time.Location{}
	collators = map[collation]func(a, b string) int{}
)

// zoneAt returns a zone's offset in seconds and its abbreviation, or null.
func (w *world) zoneAt(name string, milliseconds int64) goja.Value {
	if name == time.Local.String() {
		zones[name] = time.Local // it may be a POSIX rule
	}
	if zones[name] == nil {
		zone, err := time.LoadLocation(name)
		if err != nil || name == "" || name == "Local" {
			return goja.Null()
		}
		zones[name] = zone
	}
	abbreviation, offset := time.UnixMilli(milliseconds).In(zones[name]).Zone()
	return w.vm.NewArray(offset, abbreviation)
}

// collation is the options of Intl.Collator.
type collation struct {
	locale, sensitivity, caseFirst string
	numeric, ignorePunctuation     bool
}

func (w *world) collator(locales, options goja.Value) func(a, b string) int {
	c := collation{locale: "en"}
	if list, ok := locales.(*goja.Object); ok {
		locales = list.GetIdx(0)
	}
	if locales != nil && !goja.IsUndefined(locales) && locales.String() != "default" {
		c.locale = locales.String()
	}
	if o, ok := options.(*goja.Object); ok {
		c.sensitivity, c.caseFirst = property(o, "sensitivity"), property(o, "caseFirst")
		c.numeric, c.ignorePunctuation = property(o, "numeric") == "true", property(o, "ignorePunctuation") == "true"
	}
	if compare := collators[c]; compare != nil {
		return compare
	}
	tag, err := language.Parse(c.locale)
	if err != nil {
		panic(w.standardError("RangeError", "Incorrect locale information provided: "+c.locale))
	}
	const mostKept = 32
	if len(collators) >= mostKept {
		clear(collators)
	}
	collators[c] = c.comparison(tag)
	return collators[c]
}

func (c collation) comparison(tag language.Tag) func(a, b string) int {
	// The levels of the Unicode collation algorithm: letters, accents, case.
	level := func(strength string) *collate.Collator {
		tag, _ := tag.SetTypeForKey("ks", strength) // the key and its values are valid
		return collate.New(tag)
	}
	letters, accents, all := level("level1"), level("level2"), level("level3")
	return func(a, b string) int {
		if c.ignorePunctuation {
			a, b = without(a, unicode.P, unicode.Z), without(b, unicode.P, unicode.Z)
		}
		if c.numeric {
			// collate.Numeric misplaces zeros: it puts 2.0.1 after 2.1.0.
			a, b = withCountedDigits(a), withCountedDigits(b)
		}
		switch c.sensitivity {
		case "base":
			return letters.CompareString(a, b)
		case "accent":
			return accents.CompareString(a, b)
		case "case":
			if order := letters.CompareString(a, b); order != 0 {
				return order
			}
			a, b = without(a, unicode.Mn), without(b, unicode.Mn)
		}
		if c.caseFirst == "upper" && accents.CompareString(a, b) == 0 {
			a, b = b, a
		}
		return all.CompareString(a, b)
	}
}

var digitRun = text.Pattern(`\d+`)

// withCountedDigits puts its length before each number, so that shorter ones sort first.
func withCountedDigits(text string) string {
	return digitRun().ReplaceAllStringFunc(text, func(digits string) string {
		digits = strings.TrimLeft(digits, "0")
		return fmt.Sprintf("%04d%s", len(digits), digits)
	})
}

func without(text string, classes ...*unicode.RangeTable) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, classes...) {
			return -1
		}
		return r
	}, norm.NFD.String(text))
}

func (w *world) localeCompare(call goja.FunctionCall) goja.Value {
	return w.vm.ToValue(w.collator(call.Argument(1), call.Argument(2))(call.This.String(), call.Argument(0).String()))
}
