package project

import "testing"

func TestASecretMovesOnlyIfItsHostIsReplaced(t *testing.T) {
	type texts = map[string]string
	for name, tt := range map[string]struct {
		old, now Worker
		moved    bool
	}{
		"another host":      {Worker{URL: "https://a.example/mcp"}, Worker{URL: "https://b.example/mcp"}, true},
		"another port":      {Worker{URL: "http://localhost:1"}, Worker{URL: "http://localhost:2"}, true},
		"without TLS":       {Worker{URL: "https://a.example"}, Worker{URL: "http://a.example"}, true},
		"with TLS":          {Worker{URL: "http://a.example"}, Worker{URL: "https://A.example:443/v2"}, false},
		"a built-in":        {Worker{Settings: texts{"host_url": "https://a.example"}}, Worker{Settings: texts{"host_url": "https://b.example"}}, true},
		"a bare host":       {Worker{Settings: texts{"PGHOST": "a"}}, Worker{Settings: texts{"PGHOST": "b"}}, true},
		"an argument":       {Worker{Command: []string{"db", "--to=pg://u:${P}@a/x"}}, Worker{Command: []string{"db", "--to=pg://u:${P}@b/x"}}, true},
		"a further address": {Worker{Command: []string{"db"}}, Worker{Command: []string{"db", "https://a.example"}}, false},
	} {
		if got := (SecretHosts{"key": tt.old.origins()}).Moved(tt.now); (got != nil) != tt.moved {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestHostsOfFormat1(t *testing.T) {
	p := withConfig(t, clean)
	const frozen = `{"version": 1, "secrets": {"api_key": ["https://a.example"]}}`
	if WriteFile(p.hostsFile("crm"), []byte(frozen)) != nil || p.StoreSecret("crm", "api_key", []byte("x")) != nil {
		t.Fatal("cannot write the files")
	}
	entry := Worker{URL: "https://b.example"}
	hosts, err := p.SecretHosts("crm", entry)
	if move := hosts.Moved(entry); err != nil || move == nil || *move != (Move{"api_key", "https://a.example", "https://b.example"}) {
		t.Errorf("got %v, %v", move, err)
	}
}
