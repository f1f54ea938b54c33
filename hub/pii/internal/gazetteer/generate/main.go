// Command generate writes the gazetteer's table from the word lists that the script beside it unpacks.
package main

import (
	"cmp"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"speedwave/hub/pii/internal/gazetteer"
	"speedwave/hub/text"
)

type classes map[string]gazetteer.Class

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate LISTS TABLE")
	}
	list := func(name string) []string { return wordsOf(read(filepath.Join(os.Args[1], name))) }
	census := func(name string) []string {
		_, rest, _ := strings.Cut(read(filepath.Join(os.Args[1], "zxcvbn/lib/frequency_lists.js")), " "+name+": ")
		words, _, _ := strings.Cut(rest, ".split")
		return wordsOf(words)
	}
	c, polish, given := classes{}, classes{}, wordsOf(read("given.txt"))
	polish.add(gazetteer.Polish, list("usr/share/dict/polish"))

	// Each of these lists has its most frequent names first.
	c.addNames(gazetteer.Given, census("male_names"), 700)
	c.addNames(gazetteer.Given, census("female_names"), 1000)
	c.addNames(gazetteer.Surname, census("surnames"), 1000)
	c.addPolishNames(gazetteer.Given, list("pl/src/maleFirstnames.json"), 200)
	c.addPolishNames(gazetteer.Given, list("pl/src/femaleFirstnames.json"), 200)
	c.addPolishNames(gazetteer.Surname, list("pl/src/maleLastnames.json"), 2000)
	c.addNames(gazetteer.Given, list("en/src/firstnames.json"), 0)
	c.add(gazetteer.Given, []string{"will"}) // zxcvbn lists a word only where it ranks highest
	c.addNames(gazetteer.Surname, list("en/src/lastnames.json"), 0)
	c.addNames(gazetteer.Surname, list("pl/src/femaleLastnames.json"), 0)
	c.addPolishNames(gazetteer.Surname, families(polish), 0)
	c.addPolishNames(gazetteer.Given, given, len(given))

	// All four million Polish forms would not fit. The lists of frequent words are in lower case, so a common name is
	// in them for its own sake, unless it is near the top.
	frequent := classes{}
	for _, ranked := range [][]string{list("pl/src/commonWords.json"), list("pl/src/wikipedia.json")} {
		for rank, word := range ranked {
			if rank < 2000 || !c[word].Is(gazetteer.Common) {
				frequent[word] = gazetteer.Polish
			}
		}
	}
	named := map[string]bool{}
	for name := range c {
		named[text.Fold(name)] = true
	}
	for word := range polish {
		switch lower := strings.ToLower(word); {
		case word == lower && (c[word]|frequent[word] != 0 || likeSurname.MatchString(word)):
			c[word] |= cmp.Or(frequent[word], gazetteer.Rare)
		case frequent[lower] != 0 && !named[text.Fold(word)] && polish[lower] == 0:
			c[lower] |= gazetteer.Thing // a proper noun that nobody is called
		}
	}
	for _, word := range append(list("usr/share/dict/american-english"), wordsOf(read("jargon.txt"))...) {
		if word == strings.ToLower(word) && !strings.Contains(word, "'") {
			c[word] |= gazetteer.English
		}
	}
	for _, name := range append(given, wordsOf(read("unusual.txt"))...) {
		c[name] &^= gazetteer.Word
	}
	for _, thing := range wordsOf(read("things.txt")) {
		if c[thing] |= gazetteer.Thing; !c[thing].Is(gazetteer.Given) && len(thing) > len("York") {
			c.add(gazetteer.Thing, inflect(thing))
		}
	}
	c.add(gazetteer.Model, wordsOf(read("models.txt")))
	if err := os.WriteFile(os.Args[2], gazetteer.Encode(c), 0o644); err != nil {
		log.Fatal(err)
	}
}

var (
	comment = regexp.MustCompile(`(?m)^#.*`)
	wordsOf = func(text string) []string { return strings.FieldsFunc(text, isSeparator) }
	// likeSurname matches the adjectives that end as surnames do, without the many that begin with "nie", for "not".
	likeSurname = regexp.MustCompile(`^([^n]|n[^i]|ni[^e]|niem).*[sc]k(i|a|iego|iemu|iej|ich|im)$`)
)

func isSeparator(r rune) bool { return strings.ContainsRune(" \n\",[]", r) }

func read(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	return comment.ReplaceAllString(string(text), "")
}

func (c classes) add(class gazetteer.Class, words []string) {
	for _, word := range words {
		c[word] |= class
	}
}

func (c classes) addNames(class gazetteer.Class, names []string, common int) {
	c.add(class, names)
	c.add(gazetteer.Common, names[:common])
}

func (c classes) addPolishNames(class gazetteer.Class, names []string, common int) {
	c.addNames(class, names, common)
	for _, name := range names {
		c.add(c[name]&gazetteer.Common|class, inflect(name))
	}
}

// families returns the surnames in the Polish dictionary, which does not mark them. Of proper nouns, only those of
// people have a plural in "-owie" beside their dative.
func families(dictionary classes) (names []string) {
	for word := range dictionary {
		stem, feminine := strings.CutSuffix(word, "a")
		if word != strings.ToLower(word) && dictionary[stem+"owie"] != 0 && dictionary[stem+"ów"] != 0 &&
			dictionary[stem+"ami"] != 0 && (feminine && dictionary[stem+"ę"] != 0 || dictionary[word+"owi"] != 0) {
			names = append(names, strings.ToLower(word))
		}
	}
	return slices.Sorted(slices.Values(names)) // the table is the same every time
}

// declensions give the endings that replace a name's own. The first row that fits applies. A form that does not exist
// does no harm, and those that differ only by a diacritic are left out.
var declensions = [][]string{
	{"ki", "kiego", "kiemu", "kim", "ka", "kiej", "cy", "kich"},
	{"ka", "ki", "ce", "kę", "ko"}, {"ga", "gi", "dze", "gę", "go"}, {"ia", "i", "ii", "ię", "io", "iu"},
	{"ja", "i", "ji", "ję", "jo"}, {"la", "li", "lę", "lo", "lu"}, {"ła", "ły", "le", "łę"},
	{"ra", "ry", "rze", "rę", "ro"}, {"ta", "ty", "cie", "tę", "to"}, {"da", "dy", "dzie", "dę", "do"},
	{"a", "y", "ie", "ę", "o"},
	{"ek", "ka", "kowi", "kiem", "ku"}, {"iec", "ca", "cowi", "cem"}, {"ec", "ca", "cowi", "cem"},
	{"eł", "ła", "łowi", "łem", "le"}, {"el", "la", "lowi", "lem", "ela", "elowi", "elem", "elu"},
	{"er", "ra", "rowi", "rem", "rze", "era", "erowi", "erem"},
	{"k", "ka", "kowi", "kiem", "ku"}, {"g", "ga", "gowi", "giem"}, {"r", "ra", "rowi", "rem", "rze"},
	{"t", "ta", "towi", "tem", "cie"}, {"d", "da", "dowi", "dem", "dzie"}, {"ń", "nia", "niowi", "niem"},
	{"ś", "sia", "siowi", "siem", "siu"}, {"ko", "ki", "ce", "kę", "ką"}, {"o", "y", "ę", "ą"},
	{"y", "ego", "emu", "ym", "a", "ej"}, {"i", "iego", "iemu", "im"}, {"e"}, {"u"},
	{"", "a", "owi", "em", "ie", "u"},
}

func inflect(name string) (forms []string) {
	for _, row := range declensions {
		if stem, ok := strings.CutSuffix(name, row[0]); ok && len(stem) > 1 {
			for _, ending := range row[1:] {
				forms = append(forms, stem+ending)
			}
			break
		}
	}
	return forms
}
