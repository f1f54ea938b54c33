// Package source turns what a model wrote into a program.
//
// The text loses its Markdown fence and becomes the body of an async function,
// so that await and return work at the top and any global may be shadowed. What
// the engine cannot parse, such as TypeScript, is first translated by esbuild.
// The syntax tree is then checked for forbidden globals, and its last
// expression becomes the returned value. Where JavaScript would pass over a
// mistake in silence, the tree gets a call of a [Hook].
package source

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/wire"
	"speedwave/hub/text"
)

// FileName is what stack traces call the script.
const FileName = "script"

const (
	opening = "(async function(){\n"
	closing = "\n})"
)

// Script is a checked and compiled script.
type Script struct {
	// Program evaluates to the async function that runs the script.
	Program *goja.Program
	Usage
	text string // as compiled, with the function around it
}

// A Setting is what the host says about a script.
type Setting struct {
	// IsObject tells the names of the host's objects, which are never forbidden.
	IsObject func(name string) bool
	Meanings wire.Meanings
	literals *literals
}

// Compile prepares code. Its error is SYNTAX_ERROR or BLOCKED_API.
func Compile(code string, in Setting) (*Script, *fault.Error) {
	in.literals = newLiterals(in.Meanings)
	code, err := unfence(strings.TrimSpace(string(text.Decode([]byte(code)))))
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(code, "#!") {
		code = "//" + code
	}
	script, err := compileAnyDialect(code, in)
	if err == nil || err.Code != fault.SyntaxError {
		return script, err
	}
	readings := objectReadings(code)
	if at := strings.Index(code, "\n```"); at >= 0 { // prose before a Markdown block
		if inner, err := unfence(code[at+1:]); err == nil {
			readings = []string{inner}
		}
	}
	for _, reading := range readings {
		if script, err := compileAnyDialect(reading, in); err == nil || err.Code != fault.SyntaxError {
			return script, err
		}
	}
	return nil, err
}

// objectReadings returns code with a return before each brace that may open a final object literal, which JavaScript
// takes for a block. It is for code that does not parse; asObject handles the literals that do parse as blocks.
func objectReadings(code string) []string {
	if !strings.HasSuffix(strings.TrimSuffix(code, ";"), "}") {
		return nil
	}
	var readings []string
	for _, before := range []string{"\n", "; ", ";"} {
		if at := strings.LastIndex(before+code, before+"{"); at >= 0 {
			readings = append(readings, code[:at]+";return "+code[at:])
		}
	}
	return readings
}

// typeArguments finds the end of f<T>(x), which is also valid JavaScript.
var typeArguments = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w\]}>"'] ?>\(`) })

func compileAnyDialect(code string, in Setting) (*Script, *fault.Error) {
	if tree, err := parse(code); err == nil {
		found := survey(tree.function, in)
		mayHaveTypes := found.comparesLess && strings.Contains(code, ">(") && typeArguments().MatchString(code)
		if !found.needsLowering && !mayHaveTypes {
			return tree.compile(found, in)
		}
	}
	code, err := translate(code)
	if err != nil {
		return nil, err
	}
	tree, err := parse(code)
	if err != nil {
		return nil, err
	}
	return tree.compile(survey(tree.function, in), in)
}

// tree is a parsed script.
type tree struct {
	text     string
	program  *ast.Program
	function *ast.FunctionLiteral
}

func parse(code string) (*tree, *fault.Error) {
	text := opening + code + closing
	// Source maps would make the parser open the file that a comment names.
	program, err := parser.ParseFile(nil, FileName, text, 0, parser.WithDisableSourceMaps)
	if list := (parser.ErrorList{}); errors.As(err, &list) && len(list) > 0 {
		offset := max(0, min(list[0].Offset, len(text)))
		if startsWithImport(text[offset:]) {
			return nil, refusal("import")
		}
		if strings.Contains(text[:offset], "\n}\n") { // in esbuild's layout, only our function ends so
			return nil, errUnbalanced()
		}
		return nil, syntaxErrorAt(list[0].Message, text, offset)
	}
	// Anything but one function means that the code closed ours.
	if err == nil && len(program.Body) == 1 {
		if statement, ok := program.Body[0].(*ast.ExpressionStatement); ok {
			if function, ok := statement.Expression.(*ast.FunctionLiteral); ok {
				return &tree{text, program, function}, nil
			}
		}
	}
	return nil, errUnbalanced()
}

func (t *tree) compile(found *findings, in Setting) (*Script, *fault.Error) {
	for _, name := range found.free {
		if _, forbidden := forbiddance(name); forbidden && !in.IsObject(name) {
			return nil, refusal(name)
		}
	}
	returnLastValue(t.function.Body, found)
	program, err := goja.CompileAST(t.program, false)
	if err != nil {
		if syntax := (*goja.CompilerSyntaxError)(nil); errors.As(err, &syntax) {
			return nil, syntaxErrorAt(syntax.Message, t.text, max(0, min(syntax.Offset, len(t.text))))
		}
		return nil, syntaxError(err.Error(), "", 0)
	}
	return &Script{Program: program, Usage: found.Usage, text: t.text}, nil
}

// Quotes reports whether the script holds name in quotes.
func (s *Script) Quotes(name string) bool {
	return strings.Contains(s.text, `"`+name+`"`) || strings.Contains(s.text, "'"+name+"'")
}

// Names reports whether the script reads a property or a global of that name, or holds it in quotes.
func (s *Script) Names(name string) bool {
	return s.members[name] != 0 || s.globals[name] != 0 || slices.Contains(s.Literals, name)
}

// Excerpt returns the code around a position of a stack trace.
func (s *Script) Excerpt(line, column int) string { return excerpt(lineAt(s.text, line), column-1) }

func lineAt(text string, number int) string {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return ""
}

// excerpt returns the code around a position, which errors quote because a model cannot count lines. It cuts no word,
// as masking would not recognise half of an address or key.
func excerpt(line string, at int) string {
	const reach = 50
	at = max(0, min(at, len(line)))
	const separators = " \t\"'`(){};,"
	start, end := max(0, at-reach), min(len(line), at+reach)
	for start > 0 && start < at && !strings.Contains(separators, line[start-1:start]) {
		start++
	}
	for end < len(line) && end > at && !strings.Contains(separators, line[end:end+1]) {
		end--
	}
	return strings.TrimSpace(strings.ToValidUTF8(line[start:end], ""))
}

func syntaxError(message, line string, at int) *fault.Error {
	if near := excerpt(line, at); near != "" {
		message += ", near: " + near
	}
	return fault.New(fault.SyntaxError, "%s", message)
}

func syntaxErrorAt(message, text string, offset int) *fault.Error {
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	return syntaxError(message, lineAt(text[start:], 1), offset-start)
}

func errUnbalanced() *fault.Error {
	return fault.New(fault.SyntaxError, "The script is incomplete, or its brackets do not match. Check that each ( [ { and ` is closed exactly once.")
}
