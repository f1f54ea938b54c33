package schema

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

func verdict(schema, args string) string {
	if _, err := NewValidator([]byte(schema)).Validate([]byte(args)); err != nil {
		return err.Error()
	}
	return ""
}

func TestOneArgument(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{`{"type":"integer"}`, `123456789012345678901234567890`, ``},
		{`{"type":"integer"}`, `1.0e2`, ``},
		{`{"type":"integer"}`, `1.5`, `x must be of type integer, not number`},
		{`{"type":["integer","null"]}`, `"ann@example.com"`, `x must be of type integer or null, not string`},
		{`{"type":"string","nullable":true}`, `null`, ``},
		{`{"maximum":9007199254740992}`, `9007199254740993`, `x must be at most 9007199254740992`},
		{`{"enum":[9007199254740992,"a"]}`, `9007199254740993`, `x must be one of 9007199254740992, "a"`},
		{`{"multipleOf":2}`, `9007199254740993`, `x must be a multiple of 2`},
		{`{"minimum":0}`, `-1e999999999`, `x must be at least 0`},
		{`{"maxLength":2}`, `"żó"`, ``},
		{`{"pattern":"^\\d+$"}`, `"ann@example.com"`, `x must match the pattern ^\d+$`},
		{`{"$ref":"#/definitions/a~1b%20c"}`, `"1"`, `x must be of type integer, not string`},
		{`{"items":{"required":["id"]}}`, `[{"id":1},{}]`, `x[1].id is required`},
		{`{"items":[{"type":"string"}],"additionalItems":false}`, `["a",1]`, `x[1] is not allowed`},
		{`{"items":{"type":"string"}}`, `[1,2,3,4,5,6]`, `x[3] must be of type string, not number; and 2 more`},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `1`, `x must be of type string or of type null`},
		{`{"anyOf":[{"type":"null"},{"type":"object","required":["id"]}]}`, `{}`, `x.id is required`},
		{`{"oneOf":[{"properties":{"k":{"const":"a"}}},{"properties":{"k":{"const":"b"}},"required":["n"]}]}`, `{"k":"b"}`, `x.n is required`},
		{`{"properties":{"issue_id":{}},"additionalProperties":false}`, `{"issueId":1}`, `x.issueId is not a known argument (did you mean issue_id?)`},
		{`{"properties":{"a_b_c_d":{}},"additionalProperties":false}`, `{"aBCD":1}`, `(did you mean a_b_c_d?)`},
		{`{"properties":{"labels":{},"label_id":{}},"additionalProperties":false}`, `{"labelId":1}`, `(did you mean label_id?)`},
		{`{"oneOf":[{"properties":{"k":{"const":"a"}},"required":["n"]},{"properties":{"k":{"enum":["a","b"]}}}]}`, `{"k":"c"}`, `x.k must be one of "a", "b"`},
		{`{"format":"date","pattern":"^` + strings.Repeat("a", 99) + `"}`, `"b"`, `x must have the format date, as in 2026-01-31`},
		{`{"additionalProperties":{"type":"string"}}`, `{"ann@example.com":1}`, `x.(a key) must be of type string, not number`},
	} {
		got := verdict(`{"definitions":{"a/b c":{"type":"integer"}},"properties":{"x":`+c.schema+`}}`, `{"x":`+c.value+`}`)
		if !strings.HasSuffix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s with %s:\n got %s\nwant %s", c.schema, c.value, got, c.want)
		}
	}
}

func TestWhatTheServerMayDropIsRefusedOrNoted(t *testing.T) {
	const plain = `{"properties":{"status":{},"per_page":{},"id":{},"line":{"properties":{"price":{}}}}`
	for _, c := range []struct{ schema, args, want string }{
		{plain + `}`, `{"state":1}`, `noted: state (did you mean status?)`},
		{plain + `}`, `{"perPage":1}`, `perPage is not a known argument (did you mean per_page?)`},
		{plain + `}`, `{"line":{"prices":1}}`, `noted: line.prices (did you mean price?)`},
		{plain + `}`, `{"args":{"id":1}}`, `args is not a known argument; pass its members directly`},
		{plain + `}`, `{"args":{"other":1}}`, `noted: args`},
		{plain + `}`, `{"state":1,"status":1}`, `noted: state`},
		{plain + `}`, `{"other":1,"ip":1,"a@example.com":1}`, `noted: other, ip, (a key)`},
		{`{"anyOf":[{"properties":{"n":{"type":"string"}}},{"type":"object"}]}`, `{"other":1,"n":1}`, ``},
		{plain + `,"additionalProperties":true}`, `{"state":1}`, ``},
		{plain + `,"required":["state"]}`, `{"state":1}`, ``},
		{`{"allOf":[` + plain + `},{"properties":{"state":{}}}]}`, `{"state":1}`, ``},
	} {
		got := verdict(c.schema, c.args)
		if undeclared, _ := NewValidator([]byte(c.schema)).Validate([]byte(c.args)); len(undeclared) > 0 {
			got += "noted: " + strings.Join(undeclared, ", ")
		}
		if got != c.want {
			t.Errorf("%s with %s:\n got %s\nwant %s", c.schema, c.args, got, c.want)
		}
	}
}

func TestAFaultySchemaLeavesItsToolUsable(t *testing.T) {
	exponential := `{"$ref":"#/$defs/0","$defs":{"60":false`
	for i := range 60 {
		exponential += fmt.Sprintf(`,"%d":{"anyOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	for _, schema := range []string{
		``, `{`, `false`, `[]`, `{"type":"string"}`, `{"type":"dict","required":true,"properties":7}`,
		`{"properties":{"x":{"type":"str","required":true,"enum":[],"minLength":"9","pattern":"^(?!a)"}}}`,
		`{"properties":{"x":{"$ref":"#/definitions/Missing"}}}`,
		`{"properties":{"x":{"$ref":"other.json#/x"}}}`,
		`{"required":["x"],"additionalProperties":false}`,
		`{"$ref":"#"}`, `{"allOf":[{"$ref":"#"},{"$ref":"#"}]}`, exponential + `}}`,
	} {
		if got := verdict(schema, `{"x":"abc"}`); got != "" {
			t.Errorf("%.80s: %s", schema, got)
		}
	}
	if got := verdict(`{"required":["id"],"properties":{"x":{"pattern":"(?!"}}}`, `{"x":"a"}`); got != "id is required" {
		t.Errorf("beside a faulty keyword, the others must hold: %q", got)
	}
}

func TestArgumentsAreOneObject(t *testing.T) {
	for _, args := range []string{`5`, `[]`, `null`, `{"a":`} {
		if got := verdict(`{}`, args); !strings.Contains(got, "one object") {
			t.Errorf("%s: %q", args, got)
		}
	}
}

func drawValue(t *rapid.T, depth int) string {
	switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
	case depth > 0 && kind == 0:
		return "[" + drawValue(t, depth-1) + "," + drawValue(t, depth-1) + "]"
	case depth > 0 && kind == 1:
		return `{"a":` + drawValue(t, depth-1) + `,"b":` + drawValue(t, depth-1) + "}"
	}
	return rapid.SampledFrom([]string{`null`, `true`, `0`, `2`, `2.5`, `9007199254740993`, `""`, `"ab"`, `"SECRET"`, `[]`, `{}`}).Draw(t, "scalar")
}

func drawSchema(t *rapid.T, depth int) string {
	keywords := []string{
		`"type":"integer"`, `"type":["string","array"]`, `"type":"object"`, `"enum":[2,"ab",[]]`, `"const":{}`, `"minimum":2`,
		`"exclusiveMaximum":9007199254740993`, `"minLength":1`, `"pattern":"^a"`, `"required":["c"]`, `"maxItems":1`, `"uniqueItems":true`, `"minProperties":1`,
	}
	if depth > 0 {
		keywords = append(keywords, `"items":@`, `"prefixItems":[@],"items":@`, `"anyOf":[@,@]`, `"allOf":[@,@]`, `"properties":{"a":@},"additionalProperties":@`,
			`"patternProperties":{"^[ab]":@},"additionalProperties":false`, `"properties":{"b":@},"additionalProperties":false`)
	}
	text := rapid.SampledFrom(keywords).Draw(t, "keyword")
	for range strings.Count(text, "@") {
		text = strings.Replace(text, "@", drawSchema(t, depth-1), 1)
	}
	return "{" + text + "}"
}

func TestAgreesWithAFullValidatorAndQuotesNoValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schema := `{"properties":{"x":` + drawSchema(t, 3) + `}}`
		decode := func(text string) any {
			v, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			return v
		}
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("mem:///s", decode(schema)); err != nil {
			t.Fatal(err)
		}
		reference := compiler.MustCompile("mem:///s")
		for range 20 {
			args := `{"x":` + drawValue(t, 2) + `}`
			got, want := verdict(schema, args), reference.Validate(decode(args))
			if (got == "") != (want == nil) || strings.Contains(got, "SECRET") {
				t.Fatalf("%s with %s:\n got %q\nwant %v", schema, args, got, want)
			}
		}
	})
}

func TestAHugeValueIsCheckedAsFarAsItIsRead(t *testing.T) {
	v := NewValidator([]byte(`{"properties":{"rows":{"type":"array","minItems":900000},"id":{"type":"integer"}},"required":["id"]}`))
	rows := `"rows":[` + strings.Repeat("0,", 3*maxNodes) + `0]`
	if _, err := v.Validate([]byte(`{` + rows + `,"id":1}`)); err != nil {
		t.Errorf("valid arguments: %v", err)
	}
	if _, err := v.Validate([]byte(`{` + rows + `,"id":"1"}`)); err == nil || !strings.Contains(err.Error(), "id must be") {
		t.Errorf("a wrong argument after the list: %v", err)
	}
	if n := len(Parse([]byte(`{` + rows + `}`)).Get("rows").Items()); n > maxNodes {
		t.Errorf("%d items were kept", n)
	}
}
