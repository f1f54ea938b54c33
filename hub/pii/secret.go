package pii

import (
	"slices"
	"sync"
)

var defaultRules = sync.OnceValue(func() *ruleSet {
	set, _ := Rules{}.compile() // the zero value is valid
	return set
})

// HoldsSecret reports whether masking would find a secret in a value that stands under a name. The name may be empty.
func HoldsSecret(name, value string) bool {
	rules := defaultRules()
	return slices.ContainsFunc(new(scanner).scan(rules, value, name), func(s span) bool { return rules.categories[s.kind].secret })
}
