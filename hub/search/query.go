package search

import (
	"slices"
)

// What a guess counts for, where the word itself counts 1.
const (
	slipWeight   = 0.6 // a known word one slip away
	partWeight   = 0.6 // a part of a run-together word
	familyWeight = 0.5 // a word with the same beginning
	// genericWeight applies to words that requests use whatever they are about.
	// A catalogue is too small to tell that "provide" says less than "weather".
	genericWeight = 0.3
	// guessCap keeps a rare synonym from outranking the word that was typed.
	guessCap = 0.8
	// echoWeight applies when several words lead to one term, as in "get or fetch".
	echoWeight = 0.5
)

const noTerm termID = -1

// A phrase is a term, or two that a tool must both have, as "merge request" is for MR.
type phrase struct{ first, second termID }

// A reading is one way to understand a word of a query.
type reading struct {
	phrase
	weight float32
}

// A concept is all the readings of one word.
type concept []reading

func (c concept) scale(factor float32) concept {
	for i := range c {
		c[i].weight *= factor
	}
	return c
}

// interpret turns a query into concepts over the catalogue's terms.
func (c *corpus) interpret(query string) []concept {
	const mostKeywords = 4
	all := slices.Collect(words(query))
	seen := map[string]bool{}
	var concepts []concept
	var previousRoot string
	for i, word := range all {
		root := c.stem(word)
		if i > 0 {
			if readings := c.readPair(all[i-1], word, previousRoot+" "+root); readings != nil {
				concepts = append(concepts, readings)
			}
		}
		if previousRoot = root; seen[root] || c.isFiller(word) {
			continue
		}
		seen[root] = true
		readings := c.read(word, root)
		if _, known := c.stems[root]; !known && c.synonyms[root] == nil {
			// In a sentence, a short unknown word is more often real than mistyped.
			if len(word) > shortestSlip || len(word) == shortestSlip && len(all) <= mostKeywords {
				for _, meant := range c.speller.corrections(word) {
					readings = append(readings, c.reading(c.words[meant], slipWeight))
				}
			}
			for _, part := range segment(word, c.isWord) {
				concepts = append(concepts, c.read(part, c.stem(part)).scale(partWeight))
			}
		}
		concepts = append(concepts, readings)
	}
	dampEchoes(concepts)
	return concepts
}

// read returns the readings of a word that is taken to be spelled right.
func (c *corpus) read(word, root string) concept {
	if c.isFiller(word) {
		return nil
	}
	readings := c.appendFamily(c.appendSynonyms(nil, root), root)
	if id, known := c.stems[root]; known {
		itself := c.reading(id, 1)
		for i := range readings {
			readings[i].weight = min(readings[i].weight, guessCap*itself.weight)
		}
		readings = append(readings, itself)
	}
	if c.generic[root] {
		readings.scale(genericWeight)
	}
	return readings
}

// readPair returns the readings that two adjacent words have together: those
// of a phrase, and the one word that a tool makes of them.
func (c *corpus) readPair(first, second, roots string) concept {
	readings := c.appendSynonyms(nil, roots)
	if len(first) > 1 && len(second) > 1 && isASCII(first) && !c.isFiller(first) {
		if id, ok := c.words[first+second]; ok {
			readings = append(readings, c.reading(id, 1))
		}
	}
	return readings
}

func (c *corpus) appendSynonyms(readings concept, roots string) concept {
	for _, s := range c.synonyms[roots] {
		id, ok := c.stems[s.first]
		if !ok {
			continue
		}
		r := c.reading(id, s.weight)
		if s.second != "" {
			if r.second, ok = c.stems[s.second]; !ok {
				continue
			}
			r.weight = max(r.weight, s.weight*c.terms[r.second].rarity)
		}
		readings = append(readings, r)
	}
	return readings
}

// appendFamily adds the kin that a stemmer misses, such as photo and
// photography, and the words that an unfinished one could become.
func (c *corpus) appendFamily(readings concept, root string) concept {
	const shortest, beginning, ending = 4, 5, 2
	if len(root) < shortest {
		return readings
	}
	for _, word := range c.speller.completions(root[:min(len(root), beginning)]) {
		id := c.words[word]
		kin, r := c.terms[id].stem, c.reading(id, familyWeight)
		if kin != root && commonPrefix(root, kin) >= min(len(root), len(kin))-ending && !slices.Contains(readings, r) {
			readings = append(readings, r)
		}
	}
	return readings
}

// dampEchoes leaves each phrase its full weight in one reading only.
func dampEchoes(concepts []concept) {
	strongest := make(map[phrase]*reading, 4*len(concepts))
	for _, readings := range concepts {
		for i := range readings {
			weaker := &readings[i]
			if held := strongest[weaker.phrase]; held == nil || held.weight < weaker.weight {
				strongest[weaker.phrase], weaker = weaker, held
			}
			if weaker != nil {
				weaker.weight *= echoWeight
			}
		}
	}
}

func (c *corpus) reading(id termID, weight float32) reading {
	return reading{phrase{id, noTerm}, weight * c.terms[id].rarity}
}

// stem spares the stemmer for every word that a tool uses.
func (c *corpus) stem(word string) string {
	if id, ok := c.words[word]; ok {
		return c.terms[id].stem
	}
	if c.isFiller(word) {
		return word
	}
	return stem(word)
}

// isWord says what may be a part of a run-together word. Most pairs of letters
// are a word to some tool, so only those that names are built with count.
func (c *corpus) isWord(part string) bool {
	if len(part) <= 2 {
		return len(part) == 2 && slices.Contains(shortParts, part)
	}
	_, known := c.words[part]
	return known || c.isFiller(part) || c.synonyms[part] != nil
}

var shortParts = []string{"by", "db", "id", "in", "mr", "my", "of", "pr", "to"}
