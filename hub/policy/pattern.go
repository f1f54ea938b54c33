package policy

import (
	"regexp"
	"strings"
	"unicode"
)

// Lists and regular expressions are refused: taken literally they would match
// nothing, and a deny rule would be silently void.
const (
	notGlob       = `,|[]{}()^\`
	notGlobAdvice = "is not a pattern; only * and ? are special, so write one rule for each name"
)

// A pattern matches names whatever their letter case, and takes - and _ for
// each other. It is no path.Match, whose * stops at the slashes that tool names
// may hold. The nil pattern matches every name.
type pattern regexp.Regexp

func compilePattern(glob string) *pattern {
	glob = strings.TrimSpace(glob)
	if glob == "" || glob == "*" {
		return nil
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(glob, "?"))
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".", "-", "[-_]", "_", "[-_]").Replace(quoted)
	return (*pattern)(regexp.MustCompile("(?is)^" + expression + "$"))
}

// compileWorker returns a pattern for squashed names, so that my-crm and myCrm
// are the same worker.
func compileWorker(glob string) *pattern { return compilePattern(squash(glob)) }

func (p *pattern) matches(name string) bool {
	return p == nil || (*regexp.Regexp)(p).MatchString(name)
}

func squash(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", "")
}

// snake spells deleteIssue as delete_Issue.
func snake(name string) string {
	var b strings.Builder
	previous := 'A'
	for _, r := range name {
		if unicode.IsUpper(r) && !unicode.IsUpper(previous) {
			b.WriteByte('_')
		}
		b.WriteRune(r)
		previous = r
	}
	return b.String()
}
