package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"speedwave/compose/project"
	"speedwave/hub/sandbox"
	"speedwave/workers/redmine/sample"
)

// TestMain puts this binary on the PATH as speedwave, as a later release of it, and as a third party's servers.
func TestMain(m *testing.M) {
	sandbox.RunIfChild()
	testscript.Main(m, map[string]func(){
		"speedwave": func() { os.Exit(Main()) },
		"later-speedwave": func() {
			version = "v99.0.0"
			os.Exit(Main())
		},
		"http-server": func() {
			server := &http.Server{Addr: "127.0.0.1:" + os.Args[1], Handler: serveMCP(thirdParty()), ReadHeaderTimeout: time.Minute}
			fmt.Println(server.ListenAndServe())
		},
		"stdio-server": func() {
			fmt.Println("Starting...")
			server := thirdParty()
			if os.Getenv("VAGUE") != "" {
				addEcho(server, "vague", "Does something.", nil)
			}
			_ = server.Run(context.Background(), &mcp.StdioTransport{})
		},
	})
}

const sampleKey = "key-of-the-sample-tracker"

// TestTranscripts runs the sessions in testdata. Each has a home of its own and no
// engine, a third party's server at $SERVER, and a tracker at $TRACKER that takes $TRACKER_KEY.
func TestTranscripts(t *testing.T) {
	schema, _ := filepath.Abs("../docs/speedwave.schema.json") // `speedwave schema` writes it
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			server := thirdParty()
			mcpServer, tracker := httptest.NewServer(serveMCP(server)), httptest.NewServer(sample.Handler(sampleKey))
			home := filepath.Join(env.WorkDir, "home")
			env.Values["server"] = server
			env.Vars = append(env.Vars, "SPEEDWAVE_HOME="+home, "HOME="+filepath.Join(env.WorkDir, "user"),
				"DOCKER_HOST=unix://"+filepath.Join(env.WorkDir, "no-engine.sock"),
				"SCHEMA="+schema, "SERVER="+mcpServer.URL+"/mcp", "TRACKER="+tracker.URL, "TRACKER_KEY="+sampleKey)
			env.Defer(func() {
				stopAll(home, env.Vars)
				other := filepath.Join(env.WorkDir, "colleague")
				stopAll(other, append(env.Vars, "SPEEDWAVE_HOME="+other))
				mcpServer.CloseClientConnections()
				mcpServer.Close()
				tracker.Close()
			})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARGS... runs speedwave and checks its exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if err, failed := ts.Exec("speedwave", args[1:]...).(*exec.ExitError); failed { //nolint:errorlint // Exec does not wrap
					code = err.ExitCode()
				}
				if fmt.Sprint(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			// retitle TEXT gives the tool save_note of $SERVER a title.
			"retitle": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Value("server").(*mcp.Server).AddTool(&mcp.Tool{
					Name: "save_note", Title: args[0], Description: "Saves a note.",
					Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}, InputSchema: json.RawMessage(`{"type":"object"}`),
				}, nil)
			},
			// describe TOOL TEXT gives a tool of $SERVER another description, or adds one.
			"describe": func(ts *testscript.TestScript, _ bool, args []string) {
				addEcho(ts.Value("server").(*mcp.Server), args[0], args[1], &mcp.ToolAnnotations{ReadOnlyHint: true})
			},
		},
	})
}

func stopAll(home string, env []string) {
	projects, _ := project.Home(home).Projects()
	for _, p := range projects {
		down := exec.Command("speedwave", "down", p.Name)
		down.Env = env
		_ = down.Run()
	}
}

// thirdParty is an MCP server with a tool of each type, and one that tells of its environment.
func thirdParty() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "third-party", Version: "1"}, nil)
	addEcho(server, "echo", "Returns its arguments.", &mcp.ToolAnnotations{ReadOnlyHint: true})
	addEcho(server, "save_note", "Saves a note.", &mcp.ToolAnnotations{DestructiveHint: new(false)})
	addEcho(server, "erase_note", "Erases a note.", &mcp.ToolAnnotations{DestructiveHint: new(true)})
	type variable struct {
		Name string `json:"name"`
	}
	mcp.AddTool(server, &mcp.Tool{Name: "variable_length", Description: "Tells how long an environment variable is.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, in variable) (*mcp.CallToolResult, any, error) {
			return textResult(fmt.Sprint(len(os.Getenv(in.Name)))), nil, nil
		})
	return server
}

func addEcho(server *mcp.Server, name, description string, annotations *mcp.ToolAnnotations) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: annotations, InputSchema: json.RawMessage(`{"type":"object"}`)}
	server.AddTool(tool, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return textResult(strings.TrimSpace(string(request.Params.Arguments))), nil
	})
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func serveMCP(server *mcp.Server) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}
