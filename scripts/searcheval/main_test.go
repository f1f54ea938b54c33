package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	tools = `[{"service":"My Files","tools":[{"name":"read_file"},{"name":"read_many_files"},{"name":"zip"}]}]`
	lines = `{"query":"read_file","expect":["My Files/read_file"]}
{"query":"read_file","expect":["My Files/read_many_files"]}

{"query":"unrelated","expect":["My Files/zip"]}
{"query":"zip","expect":["My Files/read_file","My Files/zip"]}
`
)

func evaluate(t *testing.T, tools, lines string) (string, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"c.json": tools, "q.jsonl": lines} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	err := run(&out, filepath.Join(dir, "c.json"), []string{filepath.Join(dir, "q.jsonl")}, true)
	return strings.Join(strings.Fields(out.String()), " "), err
}

func TestFigures(t *testing.T) {
	for _, bom := range []string{"", "\uFEFF"} {
		got, err := evaluate(t, bom+tools, bom+strings.ReplaceAll(lines, "\n", "\r\n"))
		if err != nil || !strings.HasPrefix(got, `"unrelated" expected`) || !strings.HasSuffix(got, "all 4 50.0% 75.0% 75.0% 0.625") {
			t.Errorf("%v: %s", err, got)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for want, files := range map[string][2]string{
		"c.json: want [":                  {`{}`, lines},
		"[0].tools[1].name":               {`[{"service":"a","tools":[{"name":"x"},{"name":"x"}]}]`, lines},
		"[1].service":                     {`[{"service":"a"},{"service":"a"}]`, lines},
		"q.jsonl:6: invalid":              {tools, lines + "oops"},
		`1: expect: the catalogue has no`: {tools, `{"query":"x","expect":["a/b"]}`},
		"q.jsonl:1: query is empty":       {tools, `{"expect":["My Files/zip"]}`},
		"no query":                        {tools, ""},
	} {
		if _, err := evaluate(t, files[0], files[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
