package search

import (
	"slices"

	"speedwave/hub/catalog"
	"speedwave/hub/mcpwire"
)

// What a tool's score counts for when the query does not ask for its change.
// One that only names a thing, such as "wiki page", more likely wants to read it.
const (
	unaskedWrite  = 0.85
	unaskedDelete = 0.7
)

// The stems of the verbs that tools are named with.
var (
	deletingVerbs = []string{"delet", "destroy", "drop", "purg", "remov"}
	writingVerbs  = []string{"add", "creat", "edit", "save", "send", "set", "updat", "write"}
)

// An action is the change that a tool makes.
type action struct {
	verb    termID // noTerm if it is not known to make one
	unasked float32
}

// actionOf finds the verb in a tool's name: a familiar one, or else its first word.
func (c *corpus) actionOf(t *catalog.Tool, name []termID) action {
	find := func(verbs []string) int {
		return slices.IndexFunc(name, func(id termID) bool { return slices.Contains(verbs, c.terms[id].stem) })
	}
	switch deleting := find(deletingVerbs); {
	case t.Type == mcpwire.Read || len(name) == 0:
	case t.Type == mcpwire.Delete && !t.Undeclared || deleting >= 0:
		return action{name[max(0, deleting, find(writingVerbs))], unaskedDelete}
	case t.Annotations != nil: // without them the type says little of what a tool does
		return action{name[max(0, find(writingVerbs))], unaskedWrite}
	}
	return action{verb: noTerm}
}

func isVerb(root string) bool {
	return root == "list" || root == "read" || root == "search" || slices.Contains(deletingVerbs, root) || slices.Contains(writingVerbs, root)
}
