package catalog

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"speedwave/hub/mcpwire"
	"speedwave/hub/upstream"
)

func TestWhatAToolSaysAboutItself(t *testing.T) {
	for _, c := range []struct {
		annotations, meta string
		kind              mcpwire.ToolType
		deferred          bool
		timeout           time.Duration
	}{
		{``, ``, mcpwire.Delete, true, 0},
		{`{"readOnlyHint":true,"destructiveHint":true}`, `{"deferLoading":false,"timeoutMs":1500}`, mcpwire.Read, false, 1500 * time.Millisecond},
		{`{"destructiveHint":true}`, `{"timeoutClass":"long"}`, mcpwire.Delete, true, LongTimeout},
		{`{"readOnlyHint":"true"}`, `{"deferLoading":0,"timeoutMs":-1}`, mcpwire.Delete, true, 0},
		{`{}`, `{"timeoutMs":1e300}`, mcpwire.Delete, true, LongTimeout},
	} {
		got := newTool(upstream.Tool{Annotations: []byte(c.annotations), Meta: []byte(c.meta)})
		if got.Type != c.kind || got.Deferred != c.deferred || got.Timeout != c.timeout {
			t.Errorf("%s %s: %s, deferred %v, %s", c.annotations, c.meta, got.Type, got.Deferred, got.Timeout)
		}
	}
}

func TestAToolThatLeavesOutTheHintIsADelete(t *testing.T) {
	for _, c := range []struct {
		names, annotations string
		kind               mcpwire.ToolType
		undeclared         bool
	}{
		{"execute_sql query listen getaway readjust db_list", ``, mcpwire.Delete, true},
		{"list_deleted_files getIssue GET_ISSUE Read search-code fetch.url", ``, mcpwire.Write, false},
		{"list_files", `{}`, mcpwire.Write, false},
		{"list_files", `{"title":null,"readOnlyHint":null}`, mcpwire.Write, false},
		{"list_files deleteRepo", `{"readOnlyHint":false}`, mcpwire.Delete, true},
		{"list_files", `{"openWorldHint":true}`, mcpwire.Delete, true},
		{"list_files", `{"destructiveHint":"false"}`, mcpwire.Delete, true},
		{"list_files", `{"destructiveHint":true}`, mcpwire.Delete, false},
		{"deleteRepo", `{"destructiveHint":false}`, mcpwire.Write, false},
		{"deleteRepo", `{"readOnlyHint":true}`, mcpwire.Read, false},
	} {
		for name := range strings.FieldsSeq(c.names) {
			if kind, undeclared := TypeOf(name, []byte(c.annotations)); kind != c.kind || undeclared != c.undeclared {
				t.Errorf("%s %s: %s, undeclared %v", name, c.annotations, kind, undeclared)
			}
		}
	}
}

func TestFingerprint(t *testing.T) {
	base := upstream.Tool{Description: "Reads.", InputSchema: []byte(`{"type":"object","maximum":9007199254740993}`)}
	const pinned = "sha256:1c18643e7c980f2217607d80443867b532ee2ee09f7870ae8dd6d62983405cbc"
	if got := Fingerprint(base); got != pinned {
		t.Errorf("stored pins would break: got %s", got)
	}
	for name, c := range map[string]struct {
		change func(*upstream.Tool)
		same   bool
	}{
		"order and spacing": {func(t *upstream.Tool) {
			t.InputSchema = []byte(`{ "maximum": 9007199254740993, "type": "\u006fbject" }`)
		}, true},
		"description":  {func(t *upstream.Tool) { t.Description += " Also writes." }, false},
		"title":        {func(t *upstream.Tool) { t.Title = "Also writes." }, false},
		"last digit":   {func(t *upstream.Tool) { t.InputSchema = []byte(`{"type":"object","maximum":9007199254740992}`) }, false},
		"other schema": {func(t *upstream.Tool) { t.InputSchema, t.OutputSchema = nil, t.InputSchema }, false},
		"annotations":  {func(t *upstream.Tool) { t.Annotations = []byte(`{"readOnlyHint":true}`) }, false},
	} {
		changed := base
		if c.change(&changed); (Fingerprint(changed) == pinned) != c.same {
			t.Errorf("%s: same fingerprint is %v", name, !c.same)
		}
	}
}

func TestReferencesAreNeverFetched(t *testing.T) {
	const refusesAll = `false`
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(refusesAll), 0o600); err != nil {
		t.Fatal(err)
	}
	tool := newTool(upstream.Tool{InputSchema: []byte(`{"$schema":"` + server.URL + `","required":["id"],"definitions":{"Id":{"type":"integer"}},
		"properties":{"id":{"$ref":"#/definitions/Id"},"a":{"$ref":"` + server.URL + `"},"b":{"$ref":"file://` + file + `"}}}`)})
	if _, err := tool.Validate([]byte(`{"id":9007199254740993,"a":1,"b":1}`)); err != nil {
		t.Error(err)
	}
	if _, err := tool.Validate([]byte("{}")); err == nil || err.Error() != "id is required" {
		t.Errorf("no arguments: %v", err)
	}
	if got := tool.Signature(); !strings.HasPrefix(got, "(args: {id: number; a?: unknown; b?: unknown})") {
		t.Error(got)
	}
}
