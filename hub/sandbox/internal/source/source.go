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
	"slices"
	"strings"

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
}

// Compile prepares code. Its error is SYNTAX_ERROR or BLOCKED_API.
func Compile(code string, in Setting) (*Script, *fault.Error) {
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
var typeArguments = text.Pattern(`[\w\]}>"'] ?>\(`)

func compileAnyDialect(code string, in Setting) (*Script, *fault.Error) {
	if found, err := parse(code, in); err == nil {
		mayHaveTypes := found.comparesLess && strings.Contains(code, ">(") && typeArguments().MatchString(code)
		if !found.needsLowering && !mayHaveTypes {
			return found.compile()
		}
	}
	code, err := translate(code)
	if err != nil {
		return nil, err
	}
	found, err := parse(code, in)
	if err != nil {
		return nil, err
	}
	return found.compile()
}

// parse reads and surveys a script.
func parse(code string, in Setting) (*surveyor, *fault.Error) {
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
				return survey(text, program, function, in), nil
			}
		}
	}
	return nil, errUnbalanced()
}

func (s *surveyor) compile() (*Script, *fault.Error) {
	if s.forbidden != "" {
		return nil, refusal(s.forbidden)
	}
	program, err := goja.CompileAST(s.program, false)
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		return nil, syntaxErrorAt(syntax.Message, s.text, max(0, min(syntax.Offset, len(s.text))))
	} else if err != nil {
		return nil, syntaxError(err.Error(), "", 0)
	}
	return &Script{Program: program, Usage: s.Usage, text: s.text}, nil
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
func (s *Script) Excerpt(line, column int) string {
	return excerpt(s.text[lineStart(s.text, line):], column-1)
}

// lineStart returns where a line begins, or the end of a text that has fewer. The first line is 1.
func lineStart(text string, number int) (start int) {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			break
		}
		start += len(line)
	}
	return start
}

// excerpt returns the code around a position in its first line, which errors quote because a model cannot count
// lines. It cuts no word, as masking would not recognise half of an address or key.
func excerpt(code string, at int) string {
	const reach = 50
	line, _, _ := strings.Cut(code, "\n")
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
	return syntaxError(message, text[start:], offset-start)
}

func errUnbalanced() *fault.Error {
	return fault.New(fault.SyntaxError, "The script is incomplete, or its brackets do not match. Check that each ( [ { and ` is closed exactly once.")
}
