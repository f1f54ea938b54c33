package signature

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/evanw/esbuild/pkg/api"
)

// mustParse has a real TypeScript parser read a signature, in which only "{…}" is not TypeScript.
func mustParse(t *testing.T, signature string) {
	t.Helper()
	source := "type T = " + strings.ReplaceAll(signature, "{…}", "{}")
	if result := api.Transform(source, api.TransformOptions{Loader: api.LoaderTS}); len(result.Errors) > 0 || len(result.Code) > 0 {
		t.Errorf("%.400s\nis not a type: %v", signature, result.Errors)
	}
}

func TestTypes(t *testing.T) {
	const definitions = `"definitions":{"Id":{"type":"integer","description":"A number from search."}}`
	for schema, want := range map[string]string{
		`{"type":["string","null"]}`:                                       `string|null`,
		`{"type":"string","nullable":true}`:                                `string|null`,
		`{"type":"array","items":{"enum":["journals","relations"]}}`:       `("journals"|"relations")[]`,
		`{"const":9007199254740993}`:                                       `9007199254740993`,
		`{"anyOf":[{"type":"integer"},{"type":"number"}]}`:                 `number`,
		`{"oneOf":[{"type":"string"},{}]}`:                                 `unknown`,
		`{"type":"array"}`:                                                 `unknown[]`,
		`{"prefixItems":[{"type":"string"}],"items":{"type":"null"}}`:      `[string, ...null[]]`,
		`{"type":"object","additionalProperties":{"type":"boolean"}}`:      `Record<string, boolean>`,
		`{"properties":{"a-b":true,"no":false},"required":["extra"]}`:      `{"a-b"?: unknown; no?: never; extra: unknown}`,
		`{"allOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}`:      `{a?: unknown} & {b?: unknown}`,
		`{"$ref":"#/definitions/Id"}`:                                      `number /* A number from search */`,
		`{"anyOf":[{"$ref":"#/definitions/Id"},{"type":"null"}]}`:          `number|null /* A number from search */`,
		`{"$ref":"#/definitions/Missing"}`:                                 `unknown`,
		`{"$ref":"other.json"}`:                                            `unknown`,
		`{"type":"string","pattern":"^[A-Z]+$"}`:                           `string /* pattern ^[A-Z]+$ */`,
		`{"type":"string","format":"email","pattern":"@"}`:                 `string /* email */`,
		`{"oneOf":[{"const":1,"title":"Fast"},{"const":"b","title":"B"}]}`: `1 /* Fast */|"b"`,
		`{"items":{"description":"owner/name"},"minItems":1}`:              `unknown[] /* owner/name; length >=1 */`,
		`{"type":"string","examples":["1h30m"]}`:                           `string /* e.g. "1h30m" */`,
		`{"type":"string","contentEncoding":"base64"}`:                     `string /* base64 */`,
		`{"type":"number","minimum":0,"exclusiveMinimum":true}`:            `number /* >0 */`,
		`{"items":{"type":"string","format":"uuid"}}`:                      `string[] /* each uuid */`,
		`{"prefixItems":[{},{}],"minItems":2,"maxItems":2}`:                `[unknown, unknown]`,
		`{"type":"str"}`: `unknown`,
		`{"type":"integer","minimum":1,"maximum":100,"default":25}`:    `number /* >=1; <=100; default 25 */`,
		`{"type":"integer","minimum":-2147483648}`:                     `number`,
		`{"type":"string","format":"date","description":"The X."}`:     `string /* date */`,
		`{"type":"string","description":"A glob,\n  such as **/*.go"}`: `string /* A glob, such as **\/*.go */`,
	} {
		got := Render([]byte(`{`+definitions+`,"required":["x"],"properties":{"x":`+schema+`}}`), nil)
		if want = "(args: {x: " + want + "}) => Promise<unknown>"; got != want {
			t.Errorf("%s\n got %s\nwant %s", schema, got, want)
		}
		mustParse(t, got)
	}
}

func TestWholeSignatures(t *testing.T) {
	for _, c := range []struct{ input, output, want string }{
		{`{"type":"object","properties":{}}`, `{"type":"array","items":{"type":"integer"}}`, `() => Promise<number[]>`},
		{`{"type":"object","additionalProperties":false}`, ``, `() => Promise<unknown>`},
		{`{"type":"object"}`, ``, `(args?: Record<string, unknown>) => Promise<unknown>`},
		{`not JSON`, `[]`, `(args?: Record<string, unknown>) => Promise<unknown>`},
		{`{"properties":{},"required":["id"]}`, ``, `(args: {id: unknown}) => Promise<unknown>`},
		{
			`{"properties":{"z":{"type":"string"},"a":{"type":"string"}}}`, `{"properties":{"id":{"type":"integer","description":"Not shown."}},"required":["id"]}`,
			`(args?: {z?: string; a?: string}) => Promise<{id: number}>`,
		},
		{
			`{"type":"object","properties":{"id":{"type":"integer"},"key":{"type":"string"}},"oneOf":[{"type":"object","required":["id"]},{"required":["key"]}]}`, ``,
			`(args: {id?: number; key?: string} & ({id: unknown}|{key: unknown})) => Promise<unknown>`,
		},
	} {
		if got := Render([]byte(c.input), []byte(c.output)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.input, got, c.want)
		}
	}
}

func TestAliases(t *testing.T) {
	const (
		tree   = `{"properties":{"a":{"$ref":"#/$defs/Tree"},"b":{"$ref":"#/$defs/Tree"}},"$defs":{"Tree":{"properties":{"kids":{"items":{"$ref":"#/$defs/Tree"}}}}}}`
		person = `{"properties":{"identifier":{"type":"integer"},"display_name":{"type":"string"},"electronic_address":{"type":"string"}}}`
		people = `{"properties":{"a":` + person + `,"b":` + person + `,"c":{"items":` + person + `}}}`
		small  = `{"properties":{"a":{"required":["id"]},"b":{"required":["id"]}}}`
	)
	for _, c := range []struct{ kind, input, output, want string }{
		{"a cycle on each side", tree, tree, `(args?: {a?: Arg1; b?: Arg1}) => Promise<{a?: T1; b?: T1}>; type Arg1 = {kids?: Arg1[]}; type T1 = {kids?: T1[]}`},
		{"a cycle through the root", `{"properties":{"next":{"$ref":"#"}}}`, ``, `(args?: Arg1) => Promise<unknown>; type Arg1 = {next?: Arg1}`},
		{"a repeated shape", `{"properties":{}}`, people, `() => Promise<{a?: T1; b?: T1; c?: T1[]}>; type T1 = {identifier?: number; display_name?: string; electronic_address?: string}`},
		{"too little to save", small, ``, `(args?: {a?: {id: unknown}; b?: {id: unknown}}) => Promise<unknown>`},
	} {
		got := Render([]byte(c.input), []byte(c.output))
		if got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.kind, got, c.want)
		}
		mustParse(t, got)
	}
}

func TestLargeSchemasStayShortAndShowTheCut(t *testing.T) {
	list := func(n int, format string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i, i+1)
		}
		return strings.Join(items, ",")
	}
	for name, schema := range map[string]string{
		"long notes":      `{"properties":{"needed":{},` + list(40, `"p%d_%d":{"description":"`+strings.Repeat("word ", 200)+`"}`) + `},"required":["needed"]}`,
		"many properties": `{"properties":{` + list(5000, `"p%d_%d":{}`) + `,"needed":{}},"required":["needed"]}`,
		"many choices":    `{"properties":{"needed":{"enum":[` + list(5000, `"v%d_%d"`) + `]}},"required":["needed"]}`,
		"multiplying references": `{"properties":{"needed":{"$ref":"#/$defs/0"}},"required":["needed"],"$defs":{` +
			list(50, `"%d":{"properties":{"a":{"$ref":"#/$defs/%[2]d"},"b":{"$ref":"#/$defs/%[2]d"},"c":{"$ref":"#/$defs/%[2]d"}}}`) + `}}`,
	} {
		got := Render([]byte(schema), []byte(schema))
		if len(got) > inputBudget+outputBudget+50 || !strings.Contains(got, "…") || !strings.Contains(got, "needed: ") {
			t.Errorf("%s: %d bytes: %.200s", name, len(got), got)
		}
		mustParse(t, got)
	}
}

// FuzzRender checks that any schema gives a TypeScript type of bounded length.
func FuzzRender(f *testing.F) {
	for _, seed := range []string{
		`{"properties":{"a-b":{"enum":["x",1,null],"description":"*/ a","default":"*/"}},"required":["a-b","c"]}`,
		`{"properties":{"a":{"$ref":"#"},"b":{"items":[{"const":{"k":[1]}}],"additionalItems":{"type":["string","null"]}}}}`,
		`{"allOf":[{"anyOf":[{"type":"array"},{"const":-1.5e3,"title":"T"}]},{"patternProperties":{"^a":false}}],"nullable":true}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		got := Render([]byte(schema), []byte(schema))
		if most := 3*(inputBudget+outputBudget) + 50; len(got) > most || !utf8.ValidString(got) {
			t.Fatalf("%d bytes: %.200q", len(got), got)
		}
		mustParse(t, got)
	})
}
