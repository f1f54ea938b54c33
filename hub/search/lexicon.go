package search

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed thesaurus.txt
var thesaurus string

// What each kind of line in the thesaurus counts for, where the word itself counts 1.
const (
	sameWeight    = 0.9
	broaderWeight = 0.7
	relatedWeight = 0.5
)

// fillerWords are those of English grammar and of politeness. They are not indexed.
const fillerWords = `
	a about also am an and any anything are aren as at be because been being but by can cannot could d did didn do
	does doesn doing don for from had has have having he hello her here hey hi him his how i if im in into is isn it
	its just kindly let like ll m may me might much must my myself need needs of on or our ours please quite
	re really s shall she should so some something such t than thank thanks that the their them then there these they
	this those to too us ve very want wants was we were what when where whether which while who whom whose why will with
	would you your yours`

// genericWords occur in requests whatever they are about.
const genericWords = `
	able additional all already around assist assistance available based best better both certain come comprehensive
	current currently detailed different each easy easily effectively ensure even every find get give go good great guide
	help helpful include including information interested know learn look looking lot make many more most
	new no not now offer one only option other out over own particular perhaps possible provide quick quickly regarding
	related relevant require see seek several show specific specifically still suggest sure take tell thing think through
	tool try understand up use useful using various way well within wonder`

// A lexicon is what search knows about language, apart from any catalogue.
type lexicon struct {
	fillers  map[string]bool      // by word
	generic  map[string]bool      // by stem
	synonyms map[string][]synonym // by stem, or by two with a space between
}

// A synonym is one or two stems that may stand for a phrase of a query.
type synonym struct {
	first, second string
	weight        float32
}

var loadLexicon = sync.OnceValue(func() *lexicon {
	l := &lexicon{fillers: map[string]bool{}, generic: map[string]bool{}, synonyms: map[string][]synonym{}}
	for word := range strings.FieldsSeq(fillerWords) {
		l.fillers[word] = true
	}
	for word := range strings.FieldsSeq(genericWords) {
		l.generic[stem(word)] = true
	}
	for line := range strings.Lines(thesaurus) {
		line, _, _ = strings.Cut(line, "#")
		if narrow, broad, ok := strings.Cut(line, ">"); ok {
			l.link(phrases(narrow), phrases(broad), broaderWeight)
		} else if all := phrases(line); strings.Contains(line, "=") {
			l.link(all, all, sameWeight)
		} else {
			l.link(all, all, relatedWeight)
		}
	}
	return l
})

func (l *lexicon) link(from, to []string, weight float32) {
	for _, phrase := range from {
		for _, other := range to {
			if first, second, _ := strings.Cut(other, " "); other != phrase {
				l.synonyms[phrase] = append(l.synonyms[phrase], synonym{first, second, weight})
			}
		}
	}
}

// phrases returns the stems of each phrase in a list.
func phrases(list string) []string {
	var found []string
	for phrase := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '=' }) {
		var stems []string
		for word := range words(phrase) {
			stems = append(stems, stem(word))
		}
		if !isASCII(phrase) {
			stems = stems[len(stems)-1:] // of a Chinese word, the pair and not its characters
		}
		if stems != nil {
			found = append(found, strings.Join(stems, " "))
		}
	}
	return found
}
