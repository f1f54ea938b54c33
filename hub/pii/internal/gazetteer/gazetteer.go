// Package gazetteer says what a word is: a given name, a surname, an ordinary word of English or Polish, or the name of
// something that is no person.
//
// The table is an open-addressed hash table that is searched where it lies in the binary, so nothing is built at start.
// It holds fingerprints and no words: about one unknown word in a million is taken for a known one.
package gazetteer

import (
	_ "embed"
	"encoding/binary"
	"maps"
	"slices"
)

//go:generate generate/run

//go:embed table.bin
var table string

// A Class is a set of the things that a word can be. "Mark" is a given name, a surname and an English word.
type Class uint8

// The classes.
const (
	Given   Class = 1 << iota // a given name
	Surname                   // a family name
	Common                    // a name that many people have
	English                   // an ordinary English word
	Polish                    // a frequent ordinary Polish word
	Rare                      // any other Polish word that is spelt like a name, as the adjective "kowalski" is
	Thing                     // more often a place, a firm, a product, a month or an eponym than a person
	Model                     // a model or an assistant, which is never a person by itself

	Name = Given | Surname
	Word = English | Polish
)

// Is reports whether c has any class of the set.
func (c Class) Is(set Class) bool { return c&set != 0 }

// A slot has a word's fingerprint in its upper three bytes, and its class in the lowest. An empty slot is zero.
const slotSize = 4

// Lookup returns the class of a word, or 0 if it is unknown. It ignores letter case, diacritics and apostrophes, and
// does not allocate.
func Lookup(word string) Class {
	h := hash(word)
	for at := home(h, len(table)); ; at = (at + slotSize) % len(table) {
		slot := binary.LittleEndian.Uint32([]byte(table[at : at+slotSize]))
		if slot == 0 || slot>>8 == uint32(h)>>8 {
			return Class(slot)
		}
	}
}

// Encode returns the table of the words, each with a class other than 0. Spellings that [Lookup] does not tell apart
// get the classes of all of them.
func Encode(words map[string]Class) []byte {
	classes := map[uint64]Class{}
	for word, class := range words {
		classes[hash(word)] |= class
	}
	encoded := make([]byte, len(classes)*4/3*slotSize+slotSize) // a quarter stays empty, which ends a search early
	for _, h := range slices.Sorted(maps.Keys(classes)) {
		at := home(h, len(encoded))
		for encoded[at] != 0 {
			at = (at + slotSize) % len(encoded)
		}
		binary.LittleEndian.PutUint32(encoded[at:], uint32(h)&^0xff|uint32(classes[h]))
	}
	return encoded
}

// home returns the offset at which the search for a hash begins in a table of size bytes.
func home(h uint64, size int) int { return int(h>>32*uint64(size/slotSize)>>32) * slotSize }

// plainLetters has the letter of ASCII for each character from U+00C0 to U+017F.
const plainLetters = "aaaaaaaceeeeiiiidnooooo*ouuuuytsaaaaaaaceeeeiiiidnooooo*ouuuuytyaaaaaaccccccccddddeeeeeeee" +
	"eegggggggghhhhiiiiiiiiiiiijjkkkllllllllllnnnnnnnnnoooooooorrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzzs"

func hash(word string) (h uint64) {
	for _, r := range word {
		switch {
		case 'A' <= r && r <= 'Z':
			r += 'a' - 'A'
		case 0xc0 <= r && r <= 0x17f:
			r = rune(plainLetters[r-0xc0])
		case r == '\'' || r == '’' || 0x300 <= r && r <= 0x36f: // the range is that of the combining accents
			continue
		}
		h = (h ^ h>>29 ^ uint64(r)) * 0x9e3779b97f4a7c15
	}
	return (h ^ h>>32) * 0x9e3779b97f4a7c15
}
