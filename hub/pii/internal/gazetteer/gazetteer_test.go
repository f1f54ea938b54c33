package gazetteer

import (
	"fmt"
	"testing"
)

func TestLookup(t *testing.T) {
	for _, c := range []struct {
		words  []string
		is, no Class
	}{
		{[]string{"Katarzyna", "KATARZYNIE", "Łukaszowi", "Lukasz", "Pawła", "Tomkiem", "jennifer", "José", "Jose\u0301"}, Given, Word},
		{[]string{"Nowakowi", "Wiśniewskiej", "WIŚNIEWSKIEGO", "Mickiewicza", "Johnson", "O'Brien", "O’Brien"}, Surname, Word},
		{[]string{"Mark", "Baker", "Anna", "Anną", "Leon"}, Name, Thing},
		{[]string{"Mark", "baker", "Request", "config"}, English, 0},
		{[]string{"Wczoraj", "zgłoszenie", "Warszawskiego", "Nowy"}, Polish, 0},
		{[]string{"Jenkins", "Huffman", "April", "Paris"}, Thing, 0},
		{[]string{"Claude", "OPUS", "gpt"}, Model, 0},
		{[]string{"Request", "Wczoraj", "Warszawie"}, Word | Thing, Common},
	} {
		for _, word := range c.words {
			if got := Lookup(word); !got.Is(c.is) || got.Is(c.no) {
				t.Errorf("Lookup(%q) = %08b, want one of %08b and none of %08b", word, got, c.is, c.no)
			}
		}
	}
}

func TestUnknownWordsHaveNoClass(t *testing.T) {
	for i := range 10_000 {
		if word := fmt.Sprint("qx", i); Lookup(word) != 0 {
			t.Errorf("%q is known", word)
		}
	}
	if Lookup("") != 0 {
		t.Error("the empty word is known")
	}
}

func TestLookupIsCheap(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { Lookup("Wiśniewskiej") }); n != 0 {
		t.Errorf("Lookup allocates %v times", n)
	}
	if len(table) > 3e6 {
		t.Errorf("the table has %d bytes", len(table))
	}
}
