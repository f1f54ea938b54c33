package compose

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file decides which of an imported server's values may stand in
// speedwave.yml. A setting that is taken for a secret still works, and a secret
// that is taken for a setting leaks, so doubt counts as secret.

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

const secretWords = `key|token|secret|pass|pwd|auth|credential|cookie|session|signature|bearer|webhook|dsn|connection|jwt|\bpat\b|_pat\b|\bpin\b|_pin\b|\bsig\b|\bcode\b`

var (
	secretName = pattern(`(?i)` + secretWords)
	// settingName ends the names of variables that hold no credential.
	settingName = pattern(`(?i)(^|_)(host|hostname|port|region|level|env|mode|lang|locale|tz|timezone|timeout|model|profile|transport|format|version|toolsets)$`)
	// settingValue is a switch, a small number or a path.
	settingValue = pattern(`(?i)^(true|false|yes|no|on|off|\d{1,5}|(~|\.{1,2})?/[\w .@/:-]*)$`)
	// assignment is a secret's name with a value after it, or a password in a URL.
	assignment  = pattern(`(?i)(` + secretWords + `)[\w-]*["']?\s*[=:]\s*["']?[^\s"']|--[\w-]*(` + secretWords + `)[\w-]*\s+\S|bearer\s+\S|\w:[^\s/]+@`)
	placeholder = pattern(`(?i)((bearer|basic|token) )?\$\{\w+\}`)
	longWord    = pattern(`[\w+-]{16,}`)
	// randomPart is what names made of words and numbers lack.
	randomPart = pattern(`\d[A-Za-z]+\d|[A-Za-z]\d{4,}[A-Za-z]|\d{10}|[A-Za-z0-9]{24}|([a-z][A-Z].*){4}|^(sk|pk|rk|gh[a-z]|glpat|xox[a-z]|ntn|hf)[_-]`)
	address    = pattern(`\w+://[^\s"']+`)
)

// looksRandom reports whether text holds a long word that a machine made up.
func looksRandom(text string) bool {
	return slices.ContainsFunc(longWord().FindAllString(text, -1), randomPart().MatchString)
}

func assignsSecret(text string) bool {
	return assignment().MatchString(placeholder().ReplaceAllString(text, ""))
}

func plainURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.User != nil || looksRandom(u.Path+"?"+u.RawQuery+"#"+u.Fragment) || assignsSecret(u.Path+"#"+u.Fragment) {
		return false
	}
	query, err := url.ParseQuery(u.RawQuery)
	return err == nil && !slices.ContainsFunc(slices.Collect(maps.Keys(query)), secretName().MatchString)
}

// plainValue reports whether a variable is clearly no credential.
func plainValue(name, value string) bool {
	switch {
	case secretName().MatchString(name):
		return slices.Contains([]string{"true", "false"}, strings.ToLower(value))
	case address().FindString(value) == value:
		return plainURL(value)
	}
	return !looksRandom(value) && !assignsSecret(value) && (settingName().MatchString(name) || settingValue().MatchString(value))
}

// plainArg reports whether nothing in an argument looks like a credential.
func plainArg(arg string) bool {
	if slices.ContainsFunc(address().FindAllString(arg, -1), func(u string) bool { return !plainURL(u) }) {
		return false
	}
	rest := placeholder().ReplaceAllString(address().ReplaceAllString(arg, "URL"), "")
	return existingPath("/", rest) != "" || !looksRandom(rest) && !assignsSecret(rest)
}

// hides reports whether text holds a value that the client's file kept out of itself.
func (im *Import) hides(text string) bool {
	for name, value := range im.Server.Hidden {
		if !plainValue(name, value) && strings.Contains(text, value) {
			return true
		}
	}
	return false
}

// concealArgs moves credentials out of arguments. The worker's wrapper puts
// each back in place of its ${NAME}.
func (im *Import) concealArgs(args []string) []string {
	concealed := make([]string, len(args))
	for i, arg := range args {
		flag, value := "", arg
		if name, rest, found := strings.Cut(arg, "="); found && strings.HasPrefix(name, "-") && !strings.Contains(name, " ") {
			flag, value = name, rest
		} else if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.ContainsAny(args[i-1], "= ") && !strings.HasPrefix(arg, "--") {
			flag = args[i-1]
		}
		text := im.conceal(value)
		named := secretName().MatchString(flag) && existingPath("/", text) == "" || slices.Contains([]string{"-p", "-k"}, flag) && !settingValue().MatchString(text)
		if bare := strings.TrimSpace(placeholder().ReplaceAllString(text, "")); bare != "" && (named || !plainArg(text) || im.hides(bare)) {
			name := fmt.Sprintf("ARGUMENT_%d", i+1)
			for variable, own := range im.Server.Env {
				value = strings.ReplaceAll(value, "${"+variable+"}", own)
			}
			im.Secrets[name], text = value, "${"+name+"}"
		}
		concealed[i] = text
		if strings.HasPrefix(arg, flag+"=") && flag != "" {
			concealed[i] = flag + "=" + text
		}
	}
	return concealed
}

// holdsCredential reports whether an import would have moved one of the arguments to tokens/.
func holdsCredential(args []string) bool {
	im := Import{Secrets: map[string]string{}}
	im.concealArgs(args)
	return len(im.Secrets) > 0
}

// conceal replaces the values of the worker's secrets in text with their names.
func (im *Import) conceal(text string) string {
	// A short value could be part of any word.
	const distinct = 8
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(im.Secrets[b])-len(im.Secrets[a]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(im.Secrets), longestFirst) {
		if value := im.Secrets[name]; value == text || len(value) >= distinct {
			pairs = append(pairs, value, "${"+name+"}")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
