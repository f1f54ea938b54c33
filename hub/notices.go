package hub

import (
	"slices"
	"sync"
)

// notices are what the hub has to tell about a script's calls, each once.
type notices struct{ texts sync.Map }

func (n *notices) add(text string) { n.texts.Store(text, nil) }

func (n *notices) list() (all []string) {
	for text := range n.texts.Range {
		all = append(all, text.(string))
	}
	slices.Sort(all)
	return all
}
