package source

import (
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"speedwave/hub/internal/fault"
	"speedwave/hub/text"
)

const (
	header     = "async function $script() {"
	digitsMark = "$digits$"
	maxExports = 100
)

var (
	longWord  = text.Pattern(`[\w$.\\]*\d{16}[\w$.]*`)
	importing = text.Pattern(`(^|[;\s])import\s*(type\s+)?([\w$]+\s*)?$`)
	exporting = text.Pattern(`^export\b\s*(\{[^}]*\}|` +
		`default\b\s*((async\s+)?function\b[\s*]*[\w$]|class\s+[\w$])?)?`)
	namedFunction = text.Pattern(`^(?:async\s+)?function\s+([\w$]+)`)
)

// translate rewrites TypeScript, and JavaScript that the engine lacks or gets
// wrong, as JavaScript that it runs.
func translate(code string) (string, *fault.Error) {
	// esbuild would round long integers, so they pass through it as names.
	code = longWord().ReplaceAllStringFunc(code, func(word string) string {
		if strings.Trim(word, "0123456789") != "" {
			return word
		}
		return digitsMark + word
	})
	for range maxExports {
		result := api.Transform(header+"\n"+code+"\n}", api.TransformOptions{
			Loader:        api.LoaderTS,
			Charset:       api.CharsetUTF8,
			LegalComments: api.LegalCommentsNone,
			Supported:     map[string]bool{"async-generator": false, "optional-chain": false, "decorators": false, "using": false},
		})
		if len(result.Errors) == 0 {
			return unwrap(strings.ReplaceAll(string(result.Code), digitsMark, ""))
		}
		var err *fault.Error
		if code, err = repair(code, result.Errors[0]); err != nil {
			err.Message = strings.ReplaceAll(err.Message, digitsMark, "")
			return "", err
		}
	}
	return "", fault.New(fault.SyntaxError, "A script is not a module. Remove each export, and return the result.")
}

// unwrap takes the script out of its function, after the helpers that esbuild
// put before that.
func unwrap(output string) (string, *fault.Error) {
	helpers, body, found := strings.Cut(output, header)
	body, closed := strings.CutSuffix(body, "}\n")
	if !found || !closed {
		return "", errUnbalanced()
	}
	return helpers + body, nil
}

// repair removes the export that esbuild stumbled over, or explains its error.
// Going by the parser's position leaves strings and comments alone.
func repair(code string, problem api.Message) (string, *fault.Error) {
	at := problem.Location
	if at == nil {
		return "", syntaxError(problem.Text, "", 0)
	}
	start := lineStart(code, at.Line-1) // the header is the first line
	offset := start + at.Column
	if offset >= len(code) {
		return "", errUnbalanced()
	}
	before, rest := code[:offset], code[offset:]
	if startsWithImport(rest) || importing().MatchString(code[start:offset]) {
		return "", refusal("import")
	}
	match := exporting().FindStringSubmatch(rest)
	switch {
	case match == nil:
		return "", syntaxError(problem.Text, at.LineText, at.Column)
	case match[2] != "": // a named default stays a declaration
		rest = rest[len(match[0])-len(match[2]):]
		if name := namedFunction().FindStringSubmatch(rest); name != nil {
			use := regexp.MustCompile(`\b` + regexp.QuoteMeta(name[1]) + `\s*\(`)
			if len(use.FindAllString(code, 2)) < 2 { // only its declaration, so nothing calls it
				rest += "\n;return " + name[1]
			}
		}
		return before + rest, nil
	case strings.HasPrefix(match[1], "default"):
		return before + "return " + rest[len(match[0]):], nil
	}
	return before + rest[len(match[0]):], nil
}
