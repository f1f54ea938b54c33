package cli

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/compose/runtime/local"
)

func TestTheOfficialTypeScriptClientAllowsOneCallAndDeclinesTheNext(t *testing.T) {
	t.Parallel()
	modules, r := npmModules(t), newRig(t, local.Name)
	var drops atomic.Int32
	shop := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	mcp.AddTool(shop, &mcp.Tool{Name: "drop", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			drops.Add(1)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "dropped"}}}, nil, nil
		})
	running := r.up()
	r.run("worker", "add", "shop", "--url", r.serve(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return shop }, nil)).URL)
	token, err := os.ReadFile(running.TokenFile)
	if err != nil {
		t.Fatal(err)
	}
	for sdk, revision := range map[string]string{"1": "", "2": "2026-07-28"} {
		for transport, target := range map[string][]string{"HTTP": {running.HubURL, strings.TrimSpace(string(token))}, "stdio": {r.binary}} {
			command := exec.CommandContext(t.Context(), "node", append([]string{"testdata/typescript-client.mjs", modules, sdk}, target...)...)
			command.Env, command.Stderr = r.env, t.Output()
			output, err := command.Output()
			if err != nil {
				t.Fatalf("SDK %s over %s: %v", sdk, transport, err)
			}
			var seen struct {
				Revision                          string
				Tools, Questions, Results, Errors []string
			}
			r.decode(string(output), &seen)
			if drops.Swap(0) != 1 || len(seen.Errors) > 0 || seen.Revision != revision ||
				!slices.Equal(seen.Tools, []string{"execute_code", "search_tools"}) ||
				len(seen.Questions) != 2 || !strings.Contains(seen.Questions[0], "Allow shop.drop (DELETE)?") ||
				!strings.Contains(seen.Results[0], "shop.drop") || seen.Results[1] != "dropped" ||
				!strings.Contains(seen.Results[2], "DENIED") {
				t.Errorf("SDK %s over %s saw %s", sdk, transport, output)
			}
		}
	}
}
