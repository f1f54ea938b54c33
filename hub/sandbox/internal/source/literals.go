package source

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/unistring"

	"speedwave/hub/sandbox/internal/wire"
)

// literals gives the tokens and values in a script's literals the form that they have in its data.
type literals struct {
	text, pattern *strings.Replacer
	numbers       map[string]string
}

func newLiterals(meanings wire.Meanings) *literals {
	if len(meanings.Texts) == 0 {
		return nil
	}
	var text, pattern []string
	longestFirst := func(a, b string) int { return len(b) - len(a) }
	for _, from := range slices.SortedFunc(maps.Keys(meanings.Texts), longestFirst) {
		to := meanings.Texts[from]
		// A text may be written for a regular expression too, with its brackets and dots escaped.
		text = append(text, from, to, regexp.QuoteMeta(from), regexp.QuoteMeta(to))
		pattern = append(pattern, from, regexp.QuoteMeta(to), regexp.QuoteMeta(from), regexp.QuoteMeta(to))
	}
	return &literals{strings.NewReplacer(text...), strings.NewReplacer(pattern...), meanings.Numbers}
}

// rewrite changes a node if it is a literal, or compares or lists one that is a number.
func (l *literals) rewrite(node any) {
	if l == nil {
		return
	}
	switch n := node.(type) {
	case *ast.StringLiteral:
		if strings.ContainsAny(n.Literal, `"'`) { // a key without quotes is a name in the code
			l.replace(&n.Value)
		}
	case *ast.TemplateElement:
		l.replace(&n.Parsed)
		n.Literal = l.text.Replace(n.Literal)
	case *ast.RegExpLiteral:
		n.Pattern = l.pattern.Replace(n.Pattern)
	case *ast.ArrayLiteral:
		for i := range n.Value {
			l.rewriteNumber(&n.Value[i])
		}
	}
}

func (l *literals) replace(value *unistring.String) {
	if after := l.text.Replace(value.String()); after != value.String() { // otherwise a lone surrogate would be lost
		*value = unistring.NewFromString(after)
	}
}

// rewriteNumber is for a number that is compared or listed. Elsewhere it may be a quantity, which a token would spoil.
func (l *literals) rewriteNumber(place *ast.Expression) {
	if n, ok := (*place).(*ast.NumberLiteral); ok && l != nil && l.numbers[n.Literal] != "" {
		token := unistring.NewFromString(l.numbers[n.Literal])
		*place = &ast.StringLiteral{Idx: n.Idx, Literal: n.Literal, Value: token}
	}
}
