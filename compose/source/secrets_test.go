package source

import (
	"slices"
	"testing"

	"speedwave/compose/project"
	"speedwave/workers/remote"
)

func TestASecretMovesOnlyIfItsHostIsReplaced(t *testing.T) {
	for name, tt := range map[string]struct {
		old, now string
		moved    bool
	}{
		"another host":      {"url: https://a.example/mcp", "url: https://b.example/mcp", true},
		"another port":      {"url: http://localhost:1", "url: http://localhost:2", true},
		"without TLS":       {"url: https://a.example", "url: http://a.example", true},
		"with TLS":          {"url: http://a.example", "url: https://A.example:443/v2", false},
		"a built-in":        {"{type: redmine, settings: {host_url: 'https://a.example'}}", "{type: redmine, settings: {host_url: 'https://b.example'}}", true},
		"a bare host":       {"{image: db, settings: {PGHOST: a}}", "{image: db, settings: {PGHOST: b}}", true},
		"an argument":       {"command: [db, '--to=pg://u:${P}@a/x']", "command: [db, '--to=pg://u:${P}@b/x']", true},
		"a flag":            {"command: [db, --db-host, a]", "command: [db, --db-host=b]", true},
		"a flag respelt":    {"command: [db, --host, a]", "command: [db, --host=a, --server, -v]", false},
		"a variable":        {"command: [docker, run, -e, DB_HOST=a]", "command: [docker, run, -e, DB_HOST=b]", true},
		"no scheme":         {"{image: db, settings: {API_URL: a.example}}", "{image: db, settings: {API_URL: b.example}}", true},
		"a connection":      {"{image: db, settings: {DB: Server=a;Database=x}}", "{image: db, settings: {DB: Server=b;Database=x}}", true},
		"concealed":         {"command: [db, --url, 'https://a/?key=1234']", "command: [db, --url, '${ARGUMENT_2}']", false},
		"a subcommand":      {"command: [uvx, db-server, read]", "command: [uvx, db-server, write]", false},
		"a further address": {"command: [db]", "command: [db, 'https://a.example']", false},
	} {
		if got := (project.SecretHosts{"key": read(t, tt.old).Origins()}).Moved(read(t, tt.now).Origins()); (got != nil) != tt.moved {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAKeyThatIsTypedAgainCountsAsGiven(t *testing.T) {
	first := apply(t, nil, Request{Fields: texts{"url": "https://a.example/mcp?key=sesame"}})
	for url, given := range map[string]bool{"https://b.example/mcp?key=sesame": true, "https://b.example/mcp?key=${URL_KEY_1}": false} {
		got, err := Request{Name: "crm", Fields: texts{"url": url}}.Apply(first.Worker.Entry(), first.Secrets, nil)
		if err != nil || got.Secrets["URL_KEY_1"] != "sesame" || slices.Contains(got.Given, "URL_KEY_1") != given || len(got.Worker.ExposedSecrets()) > 0 {
			t.Errorf("%s: got %+v, %v", url, got, err)
		}
	}
}

func TestALoginEndsWithItsServer(t *testing.T) {
	entry := read(t, "{url: 'https://a.example/mcp', oauth: true, settings: {X-Site: a}}").Entry()
	for url, kept := range map[string]bool{"https://a.example/v2": true, "https://b.example/mcp": false} {
		got, err := Request{Name: "crm", Fields: texts{"url": url}}.Apply(entry, texts{remote.GrantFile: "{}"}, nil)
		if err != nil || (got.Secrets[remote.GrantFile] != "") != kept {
			t.Errorf("%s: got %v, %v", url, got.Secrets, err)
		}
	}
}
