package clients

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// An edit of one server is either refused, or changes that server and nothing else.
func FuzzTOMLEditsKeepEveryOtherValue(f *testing.F) {
	f.Add("")
	f.Add("model = 'x' # note\r\n\r\n[mcp_servers.git]\r\ncommand = 'git'")
	f.Add("[mcp_servers.speedwave]\nargs = [\n 'a', # one\n]\n[mcp_servers.speedwave.env]\nA = '''\n[b]\n'''\n[[c]]\nd = 1\n")
	f.Add("mcp_servers.'speedwave'.command = 'old'\nmcp_servers.git.command = 'git'\n")
	f.Add("[mcp_servers]\nspeedwave = { command = 'old' }\n")
	f.Fuzz(func(t *testing.T, saved string) {
		d := &document{syntax: tomlTables{}, text: []byte(saved)}
		read := func() (server any, others map[string]any, err error) {
			if err = d.get(&others); err == nil {
				err = d.get(&server, "mcp_servers", "speedwave")
			}
			if servers, ok := others["mcp_servers"].(map[string]any); ok {
				if delete(servers, "speedwave"); len(servers) == 0 {
					delete(others, "mcp_servers")
				}
			}
			return server, others, err
		}
		_, before, err := read()
		if err != nil {
			return
		}
		expect := func(want any) {
			server, after, err := read()
			if err != nil || !cmp.Equal(server, want) || !cmp.Equal(before, after) {
				t.Fatalf("%q became %q: %v", saved, d.text, err)
			}
		}
		if server := (map[string]any{"command": "new"}); d.set(server, "mcp_servers", "speedwave") == nil {
			expect(server)
		}
		if d.remove("mcp_servers", "speedwave") == nil {
			expect(nil)
		}
	})
}
