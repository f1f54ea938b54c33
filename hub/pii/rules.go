package pii

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"speedwave/hub/pii/internal/detect"
)

// Rules are the `pii` section of speedwave.yml. The zero value is the default.
// Letter case and surrounding spaces do not matter in names and modes.
type Rules struct {
	// Categories gives categories another mode: tokenize, log or off.
	Categories map[string]string `yaml:"categories,omitempty" json:"categories,omitempty"`
	// Patterns are the project's own categories.
	Patterns []Pattern `yaml:"patterns,omitempty" json:"patterns,omitempty"`
	// Keywords are whole words or phrases to mask, in any letter case, as KEYWORD.
	Keywords []string `yaml:"keywords,omitempty" json:"keywords,omitempty"`
	// Allow lists values that are never masked. "@example.com" stands for a domain's e-mail addresses.
	Allow []string `yaml:"allow,omitempty" json:"allow,omitempty"`
	// Unscanned lists the kinds of bytes that may reach the model although masking cannot look into them.
	Unscanned []string `yaml:"unscanned,omitempty" json:"unscanned,omitempty"`
	// SecretWorkers may receive restored secrets in their arguments.
	SecretWorkers []string `yaml:"secret_workers,omitempty" json:"secret_workers,omitempty"`
	// EditTools replaces the list of the client's tools in whose input the proxy restores secrets.
	EditTools []string `yaml:"edit_tools,omitempty" json:"edit_tools,omitempty"`
}

// A Pattern is a category that a regular expression defines.
type Pattern struct {
	Name string `yaml:"name" json:"name"`
	// Regex is in RE2 syntax. A group named "value" narrows what is masked.
	Regex string `yaml:"regex" json:"regex"`
	Mode  string `yaml:"mode,omitempty" json:"mode,omitempty"`
	// Secret has the matches treated like API keys.
	Secret bool `yaml:"secret,omitempty" json:"secret,omitempty"`
}

var defaultEditTools = []string{
	"Edit", "MultiEdit", "Write", "NotebookEdit",
	"str_replace_based_edit_tool", "str_replace_editor", "apply_patch",
}

// Validate reports the first fault in the rules, beginning with its field's path.
func (r Rules) Validate() error {
	_, err := r.compile()
	return err
}

// Passing returns the categories that are masked by default but not under these rules, and the kinds of bytes that
// they let pass unscanned. Faulty rules let nothing pass.
func (r Rules) Passing() (categories, unscanned []string) {
	set, err := r.compile()
	if err != nil {
		return nil, nil
	}
	for k, c := range builtin() {
		if c.Mode == detect.Tokenize && set.categories[k].Mode != detect.Tokenize {
			categories = append(categories, c.Name)
		}
	}
	return categories, slices.Sorted(maps.Keys(set.unscanned))
}

// MayReceiveSecrets reports whether secrets are restored in a worker's arguments.
func (r Rules) MayReceiveSecrets(worker string) bool { return listed(r.SecretWorkers, worker) }

// EditsFiles reports whether a tool of the client is one that edits files.
func (r Rules) EditsFiles(tool string) bool {
	if len(r.EditTools) == 0 {
		return listed(defaultEditTools, tool)
	}
	return listed(r.EditTools, tool)
}

func listed(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(strings.TrimSpace(n), name) })
}

// A ruleSet is Rules made ready for scanning.
type ruleSet struct {
	categories []detect.Category // indexed by kind: the built-in ones, then the project's
	allowed    map[string]bool
	unscanned  map[string]bool
}

var builtin = sync.OnceValue(detect.Builtin)

func (r Rules) compile() (*ruleSet, error) {
	for _, list := range []struct {
		field   string
		entries []string
	}{
		{"keywords", r.Keywords}, {"allow", r.Allow}, {"secret_workers", r.SecretWorkers}, {"edit_tools", r.EditTools},
	} {
		if i := slices.IndexFunc(list.entries, func(s string) bool { return strings.TrimSpace(s) == "" }); i >= 0 {
			return nil, fmt.Errorf("pii.%s[%d]: the entry is empty; fill it in or remove it", list.field, i)
		}
	}
	set := &ruleSet{categories: append(slices.Clone(builtin()), detect.Keywords(r.Keywords)), allowed: map[string]bool{}}
	set.unscanned = map[string]bool{}
	for i, typed := range r.Unscanned {
		kind := strings.ToLower(strings.TrimSpace(typed))
		if !slices.Contains(mediaKinds, kind) {
			return nil, fmt.Errorf("pii.unscanned[%d]: %q is not a kind of content; use %s",
				i, typed, strings.Join(mediaKinds, ", "))
		}
		set.unscanned[kind] = true
	}
	for i, p := range r.Patterns {
		if err := set.addPattern(p); err != nil {
			return nil, fmt.Errorf("pii.patterns[%d].%w", i, err)
		}
	}
	if err := set.setModes(r.Categories); err != nil {
		return nil, fmt.Errorf("pii.categories.%w", err)
	}
	for _, value := range r.Allow {
		set.allowed[strings.ToLower(strings.TrimPrefix(strings.TrimSpace(value), "*"))] = true
	}
	return set, nil
}

func (set *ruleSet) addPattern(p Pattern) error {
	name := categoryName(p.Name)
	if strings.IndexFunc(name, unicode.IsLetter) != 0 || len(name) > maxCategoryName ||
		strings.Trim(name, categoryBytes) != "" {
		return fmt.Errorf("name: %q is not a category name; use up to %d letters, digits and underscores, "+
			"such as EMPLOYEE_ID", p.Name, maxCategoryName)
	}
	if _, taken := set.kindOf(name); taken {
		return fmt.Errorf("name: there is already a category %s; choose another name, or join two expressions with |", name)
	}
	regex, err := regexp.Compile(p.Regex)
	if err != nil {
		return fmt.Errorf("regex: %w; the syntax is RE2, which has no look-around or back-references", err)
	}
	if regex.MatchString("") {
		return errors.New("regex: the expression is missing or matches empty text; make it match at least one character")
	}
	own := detect.Pattern(name, regex)
	own.Secret = p.Secret
	if p.Mode != "" {
		if own.Mode, err = parseMode(p.Mode); err != nil {
			return fmt.Errorf("mode: %w", err)
		}
	}
	set.categories = append(set.categories, own)
	return nil
}

func (set *ruleSet) setModes(modes map[string]string) error {
	spelled := map[detect.Kind]string{}
	for _, name := range slices.Sorted(maps.Keys(modes)) {
		k, known := set.kindOf(categoryName(name))
		if !known {
			var names []string
			for _, c := range set.categories {
				names = append(names, c.Name)
			}
			return fmt.Errorf("%s: there is no such category; use one of %s", name, strings.Join(names, ", "))
		}
		if other, twice := spelled[k]; twice {
			return fmt.Errorf("%s: the category is also listed as %s; keep one of the two", name, other)
		}
		spelled[k] = name
		var err error
		if set.categories[k].Mode, err = parseMode(modes[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (set *ruleSet) kindOf(name string) (detect.Kind, bool) {
	i := slices.IndexFunc(set.categories, func(c detect.Category) bool { return c.Name == name })
	return detect.Kind(i), i >= 0
}

func (set *ruleSet) isSecret(name string) bool {
	k, known := set.kindOf(name)
	return known && set.categories[k].Secret
}

// hides reports whether the rules have a token's value masked, and returns its kind.
func (set *ruleSet) hides(held sealed) (detect.Kind, bool) {
	k, known := set.kindOf(held.category)
	return k, known && set.categories[k].Mode == detect.Tokenize && !set.allows(k, held.value)
}

func (set *ruleSet) allows(k detect.Kind, value string) bool {
	if len(set.allowed) == 0 {
		return false
	}
	value = strings.ToLower(value)
	at := strings.LastIndexByte(value, '@')
	return set.allowed[value] || k == detect.Email && at >= 0 && set.allowed[value[at:]]
}

func categoryName(typed string) string {
	return strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(typed, "-", " ")), "_"))
}

func parseMode(typed string) (detect.Mode, error) {
	switch strings.ToLower(strings.TrimSpace(typed)) {
	case "tokenize", "tokenise":
		return detect.Tokenize, nil
	case "log":
		return detect.Log, nil
	case "off":
		return detect.Off, nil
	}
	return 0, fmt.Errorf("%q is not a mode; use tokenize, log or off", typed)
}
