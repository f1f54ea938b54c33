package hub_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// TestConformance runs those scenarios of the official suite that do not need a
// server with the suite's own tools.
func TestConformance(t *testing.T) {
	tools := os.Getenv("SPEEDWAVE_TEST_NODE_TOOLS")
	if tools == "" {
		t.Skip("needs npm packages: run scripts/install-node-tools FOLDER and set SPEEDWAVE_TEST_NODE_TOOLS=FOLDER")
	}
	p, _ := start(t)
	// The suite has no way to send a token.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+p.Client.Token)
		p.Hub.ServeHTTP(w, r)
	}))
	defer server.Close()
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "dns-rebinding-protection", "server-sse-multiple-streams"} {
		suite := exec.CommandContext(t.Context(), filepath.Join(tools, "node_modules", ".bin", "conformance"), "server", "--url", server.URL+"/mcp", "--scenario", scenario)
		suite.Dir = t.TempDir()
		if output, err := suite.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", scenario, err, output)
		}
	}
}
