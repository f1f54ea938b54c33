package detect

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func recalled(known *Known, text string) (values []string) {
	for _, s := range Disjoint(known.Recall(Peel(text), 0)) {
		values = append(values, text[s.Start:s.End])
	}
	return values
}

func knowing(strict bool) *Known {
	known := &Known{Strict: strict}
	for _, name := range []string{"Agnieszka Żurawiecka", "Marek Trzebuchowski", "Will Field", "Frank Brown", "Ludwig van Zweerde", "Claude Brisebois"} {
		known.Add(name, Person)
	}
	known.Add("12 Harbour Lane", Address)
	known.Add("17.03.1984", BirthDate)
	return known
}

func TestANameIsFoundAgainInPartAndInflected(t *testing.T) {
	for text, want := range map[string][]string{
		"Zgłoszenie od Marka Trzebuchowskiego dla Agnieszce.":           {"Marka Trzebuchowskiego", "Agnieszce"},
		`Done.\nZURAWIECKA, \u017burawiecka, q=%C5%BBurawieckiej`:       {"ZURAWIECKA", `\u017burawiecka`, "%C5%BBurawieckiej"},
		"ask ludwig van zweerde, or Zweerde's team":                     {"ludwig van zweerde", "Zweerde"},
		"Field 2 will load; we told Field. func Field() {}":             {"Field"},
		"Frank each letter. Frank said no (Frank). Ask for Fields":      {"Frank", "Frank"},
		"func f(p *Field) (Field, error) { return Field{} }":            nil,
		"import { Frank, Field } from './Field'; class Field extends X": nil,
		"Claude wrote to Claude Brisebois by van":                       {"Claude Brisebois"},
		"/home/trzebuchowski/Zweerde_test, Harbour Lane":                nil,
		"12 Harbour Lane, 17.03.1984, 117.03.19845":                     {"12 Harbour Lane", "17.03.1984"},
	} {
		if got := recalled(knowing(false), text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestTheLettersOfHexadecimalNumbersAreLettersToo(t *testing.T) {
	known := &Known{Strict: true}
	known.Add("Bee Face", Person)
	if got := recalled(known, "ask face bee now"); !slices.Equal(got, []string{"face bee"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheLineAfterAValueIsReadAgainIfItBeginsWithANumber(t *testing.T) {
	for next, isReached := range map[string]bool{"510 070\n": true, "(510) 070\n": true, "* 510\n": true, "a 510\n": false} {
		if text := "x y\n" + next; (ReachAfter(text+"more", 1) == len(text)) != isReached {
			t.Errorf("%q is reached up to byte %d", text, ReachAfter(text+"more", 1))
		}
	}
}

func TestAScriptsOutputIsSearchedForAllThatItCanMakeOfAName(t *testing.T) {
	for text, want := range map[string][]string{
		"agnieszka-zurawiecka, mtrzebuchowski": {"agnieszka-zurawiecka", "mtrzebuchowski"},
		"Marek Trz… and Trzeb…":                {"Marek Trz", "Trzeb"},
		"2Will, Marek7":                        {"2Will", "Marek7"},
		"field":                                {"field"},
		"this field will load in Nov":          {"field will"},
		"HARBOUR, 12, 1984-03-17T00:00, 03-17": {"HARBOUR", "1984-03-17"},
	} {
		if got := recalled(knowing(true), text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestRecalledSpansLieInTheTextAndSplitNoLetter(t *testing.T) {
	pieces := strings.Fields(`Marek Żurawiecka ż é \u017b %C5 %20 \n van Page 12 - . ' _ 山`)
	pieces = append(pieces, " ", " ", "\u0301", "\x00")
	r := rand.New(rand.NewPCG(5, 5))
	for _, known := range []*Known{knowing(false), knowing(true)} {
		for range 5000 {
			var text strings.Builder
			for range r.IntN(8) {
				text.WriteString(pieces[r.IntN(len(pieces))])
			}
			known.Add(text.String(), Person)
			for _, value := range recalled(known, text.String()+" Marek") {
				if value == "" || !utf8.ValidString(value) {
					t.Fatalf("%q gives %q", text.String(), value)
				}
			}
		}
	}
}
