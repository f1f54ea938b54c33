package saved

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"speedwave/hub/signature"
)

const report = `/**
 * Sums hours.
 * @param {integer} week - The ISO week
 * @param {("open"|'closed')[]} [args.states=["open"]]
 * @param {{name: string, age?: ?number}} [who]
 * @returns {Promise<Array<string>>}
 */
return args`

func TestJSDoc(t *testing.T) {
	clean, err := Parse(report)
	want := `(args: {week: number /* The ISO week */; states?: ("open"|"closed")[] /* default ["open"] */; who?: {name: string; age?: null|number}}) => Promise<string[]>`
	if got := signature.Render(clean.Input, clean.Output); err != nil || got != want || clean.Description != "Sums hours." {
		t.Errorf("got %q, %s, %v", clean.Description, got, err)
	}
	if got := string(clean.WithDefaults([]byte(`{"week":1}`))); got != `{"states":["open"],"week":1}` {
		t.Errorf("with defaults: %s", got)
	}
	for name, typed := range map[string]string{
		"CRLF and spaces": strings.ReplaceAll(report, "\n", " \t\r\n"),
		"one line":        strings.ReplaceAll(report, "\n * ", " "),
		"capitals":        strings.NewReplacer("@param", "@Param", "string", "String", "{integer}", "{ Integer }").Replace(report),
		"on main":         "const n = 1;\n/** Helps. */ function help() {}\n" + strings.Replace(report, "return args", "async function main(args) {}", 1),
		"name first":      strings.Replace(report, "{integer} week -", "week {integer}", 1),
		"no stars":        "\uFEFF" + strings.ReplaceAll(report, "\n * ", "\n\t"),
	} {
		if got, err := Parse(typed); err != nil || string(got.Input) != string(clean.Input) || got.Description != clean.Description {
			t.Errorf("%s: %q, %s, %v", name, got.Description, got.Input, err)
		}
	}
	for doc, want := range map[string]string{
		"@param {Date} day": `"Date" is no type of JSON`, "@param {string day": "lacks a }", "@param {string}": "write it as",
		"@param {number} [n=abc]": "does not fit", "@param a @param a": "a is there twice", "@param {" + strings.Repeat("(", 99): "too deeply",
	} {
		if _, err := Parse("/** " + doc + " */"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", doc, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(report)
	f.Add("/** @param {Record<string, {a: 1|-2.5}>=} args @prop {*} [a.b] */")
	f.Fuzz(func(t *testing.T, code string) {
		if s, err := Parse(code); err == nil && (!json.Valid(s.Input) || !json.Valid(s.WithDefaults([]byte("{}")))) {
			t.Errorf("its schema is %s", s.Input)
		}
	})
}

func TestTypedValuesFollowTheDeclaredType(t *testing.T) {
	s, err := Parse(Described("/** @param {string} [version=2.10] @param {number} [n=2.10] @param {string[]} [tags] **/", "Lists */ all."))
	got := fmt.Sprintf("%s %s %s %s %s", s.Description, s.WithDefaults([]byte("{}")), s.Argument("version", "123"), s.Argument("n", "123"), s.Argument("tags", `["a"]`))
	if want := `Lists * / all. {"n":2.10,"version":"2.10"} "123" 123 ["a"]`; err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	if s, _ := Parse("const a = 1;\n/** Doubles. @param {number} n */ function double(n) {}"); s.Description != "" {
		t.Error("a helper's JSDoc was taken for the script's")
	}
}
