package search

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed thesaurus.txt
var thesaurusText string

// A synonym is one or two stems that may stand for a phrase of a query.
type synonym struct {
	first, second string
	weight        float32
}

var sameWeight = float32(0.9)

// thesaurus maps a stem, or two with a space between, to its synonyms.
var thesaurus = sync.OnceValue(func() map[string][]synonym {
	all := map[string][]synonym{}
	link := func(from, to []string, weight float32) {
		for _, phrase := range from {
			for _, other := range to {
				if first, second, _ := strings.Cut(other, " "); other != phrase {
					all[phrase] = append(all[phrase], synonym{first, second, weight})
				}
			}
		}
	}
	for line := range strings.Lines(thesaurusText) {
		line, _, _ = strings.Cut(line, "#")
		if narrow, broad, ok := strings.Cut(line, ">"); ok {
			link(phrases(narrow), phrases(broad), broadWeight)
		} else if strings.Contains(line, "=") {
			link(phrases(line), phrases(line), sameWeight)
		} else {
			link(phrases(line), phrases(line), relatedWeight)
		}
	}
	return all
})

var broadWeight = float32(0.5)

func phrases(list string) []string {
	var found []string
	for phrase := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '=' || r == '\n' }) {
		var stems []string
		for word := range words(phrase) {
			stems = append(stems, stem(word))
		}
		if stems != nil {
			found = append(found, strings.Join(stems, " "))
		}
	}
	return found
}

// generic holds the stems that requests use whatever they are about.
var generic = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`
		able additional all already around assist assistance available based best better both certain come comprehensive
		could current currently detailed different each easy easily effectively ensure even every find get give go good great guide
		help helpful how include including information interested know learn look looking lot make many more most
		new no not now offer one only option other out over own particular perhaps possible provide quick quickly regarding
		related relevant require see seek several show specific specifically still suggest sure take tell thing think through tool try
		understand up use useful using various way well within wonder`) {
		set[stem(word)] = true
	}
	return set
})
