package cli

import (
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// scenarios are those of the official suite that do not need a server with the suite's own tools.
var scenarios = []string{"server-initialize", "ping", "tools-list", "dns-rebinding-protection", "server-sse-multiple-streams"}

// TestConformance runs the suite against the published port of a running project.
//
// The suite cannot send a bearer token, so a relay adds that one header. Host and
// Origin pass as they came, and so every refusal that the suite sees is the hub's.
func TestConformance(t *testing.T) {
	suite := nodeTool(t, "conformance")
	inBothRuntimes(t, func(r *rig) {
		endpoints := r.up()
		token, err := os.ReadFile(endpoints.TokenFile)
		if err != nil {
			r.Fatal(err)
		}
		hub, err := url.Parse(endpoints.HubURL)
		if err != nil {
			r.Fatal(err)
		}
		relay := r.serve(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL = hub
			request.Out.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
		}})
		for _, scenario := range scenarios {
			command := exec.CommandContext(r.Context(), suite, "server", "--url", relay.URL+hub.Path, "--scenario", scenario)
			command.Dir = r.TempDir()
			// The suite also exits with 0 when it has checked nothing.
			if output, err := command.CombinedOutput(); err != nil || !regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`).Match(output) {
				r.Errorf("%s: %v\n%s", scenario, err, output)
			}
		}
	})
}
