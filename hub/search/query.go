package search

import (
	"slices"
)

const noTerm termID = -1

// A reading is one way to understand a word of a query: a term, or two that a
// tool must both have, as "merge request" is for MR.
type reading struct {
	term, with termID
	weight     float32
}

// A concept is all the readings of one word.
type concept []reading

// How much a guess counts beside the word itself.
var (
	relatedWeight = float32(0.5)
	slipWeight    = float32(0.6)
	partWeight    = float32(0.6)
	joinWeight    = float32(1)
	familyWeight  = float32(0.5)
	familyLen     = int(5)
	common        = float32(1)
	repeat        = float32(0)
	synW          = float32(1)
	shortSlip     = int(5)
)

// interpret turns a query into the concepts that the catalogue has terms for.
func (c *corpus) interpret(query string) []concept {
	all := slices.Collect(words(query))
	stems := make([]string, len(all))
	seen := map[string]int{}
	var concepts []concept
	for i, word := range all {
		stems[i] = c.stem(word)
		if i > 0 {
			if readings := c.readPair(all[i-1], word, stems[i-1]+" "+stems[i]); readings != nil {
				concepts = append(concepts, readings)
			}
		}
		if fillers()[word] {
			continue
		}
		seen[stems[i]]++
		scale := float32(1)
		if seen[stems[i]] == 2 {
			scale = repeat
		}
		if seen[stems[i]] > 2 || scale == 0 {
			continue
		}
		if generic()[stems[i]] {
			scale *= common
		}
		readings := c.read(word, stems[i], len(all) <= 4)
		for i := range readings {
			readings[i].weight *= scale
		}
		concepts = append(concepts, readings)
		if _, known := c.stems[stems[i]]; !known && partWeight > 0 {
			for _, part := range c.segment(word) {
				concepts = append(concepts, concept{c.reading(c.words[part], partWeight)})
			}
		}
	}
	return concepts
}

func (c *corpus) stem(word string) string {
	if id, ok := c.words[word]; ok {
		return c.terms[id].stem
	}
	return stem(word)
}

func (c *corpus) reading(id termID, weight float32) reading {
	return reading{id, noTerm, weight * c.terms[id].rarity}
}

// read returns the readings of one word.
func (c *corpus) read(word, root string, terse bool) concept {
	var readings concept
	id, known := c.stems[root]
	if known {
		readings = append(readings, c.reading(id, 1))
	}
	readings = c.appendSynonyms(readings, root)
	if !known && len(readings) == 0 && slipWeight > 0 && (len(word) >= shortSlip || terse && len(word) >= shortestSlip) {
		for _, meant := range c.speller.corrections(word) {
			readings = append(readings, c.reading(c.words[meant], slipWeight))
		}
	}
	if n := min(len(root), familyLen); n >= 4 && familyWeight > 0 {
		for _, kin := range c.speller.completions(root[:n]) {
			other := c.terms[c.words[kin]].stem
			shared := commonPrefix(root, other)
			if other != root && shared >= min(len(root), len(other))-int(k2) {
				readings = append(readings, c.reading(c.words[kin], familyWeight))
			}
		}
	}
	if known && capOn {
		for i := 1; i < len(readings); i++ {
			readings[i].weight = min(readings[i].weight, capW*readings[0].weight)
		}
	}
	return readings
}

var k2 = 2
var capW = float32(0.8)
var capOn = capW > 0

// readPair returns the readings that two adjacent words have together.
func (c *corpus) readPair(first, second, stems string) concept {
	readings := c.appendSynonyms(nil, stems)
	if id, ok := c.words[first+second]; ok && joinWeight > 0 && len(first) > 1 && len(second) > 1 && isASCII(first) && !fillers()[first] {
		readings = append(readings, c.reading(id, joinWeight))
	}
	return readings
}

func (c *corpus) appendSynonyms(readings concept, phrase string) concept {
	for _, s := range c.synonyms[phrase] {
		id, ok := c.stems[s.first]
		if !ok || s.weight*synW == 0 {
			continue
		}
		r := c.reading(id, s.weight*synW)
		if s.second != "" {
			if r.with, ok = c.stems[s.second]; !ok {
				continue
			}
			r.weight = max(r.weight, s.weight*synW*c.terms[r.with].rarity)
		}
		readings = append(readings, r)
	}
	return readings
}
