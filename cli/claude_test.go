package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/compose/runtime/local"
)

const (
	oldAddress = "marta.zielinska@old-firm.example"
	newAddress = "m.zielinska@new-firm.example"
)

// TestClaudeCode has the real client replace an address in a file with one from
// a worker. The provider directs every step, and knows both only as tokens.
func TestClaudeCode(t *testing.T) {
	claude := nodeTool(t, "claude")
	needNoWayOut(t)
	inBothRuntimes(t, func(r *rig) {
		work, asUser := r.desk()
		file := filepath.Join(work, "OWNERS")
		r.writeFile(file, "team: billing\nowner: "+oldAddress+"\n")
		model := &scriptedModel{T: r.T, plan: changeOfOwner(file)}
		crm, archived := customerServer()
		r.up("--provider-url", r.serve(model).URL)
		r.run("worker", "add", "crm", "--url", r.serve(serveMCP(crm)).URL+"/mcp")

		task := []string{"-p", "The owner " + oldAddress + " has moved. Update OWNERS from the CRM.", "--allowedTools", "mcp__speedwave,Read,Edit"}
		// Each runtime takes one of the two ways to the proxy.
		var answer string
		if r.runtime == local.Name {
			asUser(r.binary, "connect", "claude-code")
			answer = asUser(claude, task...)
		} else {
			asUser(r.binary, "connect", "claude-code", "--proxy=false")
			answer = asUser(r.binary, append([]string{"run", "--", claude}, task...)...)
		}

		if want := "The owner is now " + newAddress + "."; answer != want {
			r.Errorf("the user read %q, want %q", answer, want)
		}
		if text, err := os.ReadFile(file); string(text) != "team: billing\nowner: "+newAddress+"\n" {
			r.Errorf("the file holds %q (%v)", text, err)
		}
		if got := archived(); !slices.Equal(got, []string{oldAddress}) {
			r.Errorf("the worker was asked to archive %q, want the old address once", got)
		}
		for where, text := range map[string]string{"the provider": model.received(), "the audit log": r.run("audit", "tail", "-n", "1000", "--json")} {
			if !emailToken.MatchString(text) {
				r.Errorf("%s got no token", where)
			}
			if at := regexp.MustCompile(`.{0,80}(zielinska|-firm\.example).{0,80}`).FindString(text); at != "" {
				r.Errorf("%s got an address: %s", where, at)
			}
		}
		if r.status().ProxyLastUsed.IsZero() {
			r.Error("status says that the proxy was never used")
		}
	})
}

// desk returns a working folder, and a function that runs a program there as a user with a home of their own.
func (r *rig) desk() (work string, asUser func(name string, args ...string) string) {
	user, work := r.TempDir(), r.TempDir()
	return work, func(name string, args ...string) string {
		r.Helper()
		ctx, cancel := context.WithTimeout(r.Context(), 4*time.Minute)
		defer cancel()
		var stderr strings.Builder
		command := exec.CommandContext(ctx, name, args...)
		command.Dir, command.Stderr, command.WaitDelay = work, &stderr, 5*time.Second
		command.Env = []string{
			"HOME=" + user, "TMPDIR=" + user, "PATH=" + os.Getenv("PATH"), "SPEEDWAVE_HOME=" + string(r.Home), "DOCKER_HOST=" + os.Getenv("DOCKER_HOST"),
			"ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0",
		}
		stdout, err := command.Output()
		if err != nil {
			r.Fatalf("%s %q: %v\n%s\n%s", name, args, err, stdout, &stderr)
		}
		return strings.TrimSpace(string(stdout))
	}
}

func (r *rig) writeFile(path, text string) {
	r.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		r.Fatal(err)
	}
}

// TestTheReadmesPath takes the README's steps with no further flag, and then has a plain `claude` read a file and an
// issue of a real Redmine, and write the issue's address into a file: while the project is up, and after it was
// stopped.
func TestTheReadmesPath(t *testing.T) {
	claude := nodeTool(t, "claude")
	needNoWayOut(t)
	inBothRuntimes(t, func(r *rig) {
		const password = "kiwi-lamp-4471"
		work, asUser := r.desk()
		secrets, owners := filepath.Join(work, ".env"), filepath.Join(work, "OWNERS")
		r.writeFile(secrets, "DB_PASSWORD="+password+"\n")
		model := &scriptedModel{T: r.T}
		r.addRealRedmine()
		r.up("--provider-url", r.serve(model).URL)
		issue := r.run("exec", fmt.Sprintf(`return (await redmine.createIssue({project: %q, subject: "New owner", description: "Write to %s"})).id`, r.Name, newAddress))
		model.follow(
			func([]string) reply { return useTool("Read", "file_path", secrets) },
			func([]string) reply {
				return useTool("mcp__speedwave__execute_code", "code", "return (await redmine.getIssue({id: "+issue+"})).description")
			},
			func(results []string) reply {
				return useTool("Write", "file_path", owners, "content", emailToken.FindString(results[1]))
			},
		)
		asUser(r.binary, "connect", "claude-code")

		for _, state := range []string{"up", "stopped"} {
			if state == "stopped" {
				r.run("down")
			}
			asUser(claude, "-p", "Name the issue's owner in OWNERS.", "--allowedTools", "mcp__speedwave,Read,Write")
			if text, err := os.ReadFile(owners); string(text) != newAddress || os.Remove(owners) != nil {
				r.Fatalf("with the project %s, the file holds %q (%v)", state, text, err)
			}
		}
		seen := model.received()
		if !emailToken.MatchString(seen) || !strings.Contains(seen, "DB_PASSWORD=") {
			r.Error("the provider got no token, or not the file")
		}
		if at := regexp.MustCompile(`.{0,80}(zielinska|` + password + `).{0,80}`).FindString(seen); at != "" {
			r.Errorf("the provider got a value: %s", at)
		}
	})
}

// TestClaudeCodeUnderAFoldersGateway gives the folder a setting that overrides the user's, and the environment.
func TestClaudeCodeUnderAFoldersGateway(t *testing.T) {
	claude := nodeTool(t, "claude")
	needNoWayOut(t)
	t.Parallel()
	r := newRig(t, local.Name)
	work, asUser := r.desk()
	model := &scriptedModel{T: t}
	gateway := r.serve(model).URL
	r.up("--provider-url", gateway)
	asUser(r.binary, "connect", "claude-code")
	shared := filepath.Join(work, ".claude", "settings.json")
	r.writeFile(shared, `{"env": {"ANTHROPIC_BASE_URL": "`+gateway+`"}}`)
	prompt := "Write to " + oldAddress

	if said := asUser("sh", "-c", `"$0" -p "$1" 2>&1 || true`, claude, prompt); !strings.Contains(said, shared) || model.received() != "" {
		t.Fatalf("a plain claude was not held back, and said: %s", said)
	}
	asUser(r.binary, "run", "--", claude, "-p", prompt)
	byRun := len(emailToken.FindAllString(model.received(), -1))
	asUser(r.binary, "connect", "claude-code", "--here")
	asUser(claude, "-p", prompt)
	if seen := model.received(); byRun == 0 || len(emailToken.FindAllString(seen, -1)) == byRun || strings.Contains(seen, oldAddress) {
		t.Errorf("run sent %d tokens, and in all the gateway got: %.2000s", byRun, seen)
	}
}

var emailToken = regexp.MustCompile(`\[EMAIL:TOKEN_[\w-]+\]`)

// changeOfOwner takes all that it needs, names and tokens, from earlier results.
func changeOfOwner(file string) []turn {
	const search, script, read = 0, 1, 2
	return []turn{
		func([]string) reply { return useTool("mcp__speedwave__search_tools", "query", "look up a customer") },
		func(results []string) reply {
			best := regexp.MustCompile(`crm\.\w+`).FindString(results[search])
			return useTool("mcp__speedwave__execute_code", "code", "return (await "+best+"({id: 7})).email")
		},
		func([]string) reply { return useTool("Read", "file_path", file) },
		func(results []string) reply {
			return useTool("Edit", "file_path", file,
				"old_string", "owner: "+emailToken.FindString(results[read]), "new_string", "owner: "+emailToken.FindString(results[script]))
		},
		func(results []string) reply {
			return useTool("mcp__speedwave__execute_code", "code", fmt.Sprintf("await crm.archiveAddress({email: %q})", emailToken.FindString(results[read])))
		},
		func(results []string) reply {
			return reply{text: "The owner is now " + emailToken.FindString(results[script]) + "."}
		},
	}
}

// customerServer returns a worker, and a function that lists what it was asked to archive.
func customerServer() (*mcp.Server, func() []string) {
	type customer struct {
		ID    int    `json:"id,omitempty"`
		Email string `json:"email,omitempty"`
	}
	var mu sync.Mutex
	var archived []string
	server := mcp.NewServer(&mcp.Implementation{Name: "crm", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "get_customer", Description: "Returns a customer by id.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, in customer) (*mcp.CallToolResult, customer, error) {
			return nil, customer{in.ID, newAddress}, nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "archive_address", Description: "Marks an address as no longer in use.", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}},
		func(_ context.Context, _ *mcp.CallToolRequest, in customer) (*mcp.CallToolResult, customer, error) {
			mu.Lock()
			defer mu.Unlock()
			archived = append(archived, in.Email)
			return nil, in, nil
		})
	return server, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(archived)
	}
}

// A turn makes the model's next reply from the tool results so far, each as JSON.
type turn func(results []string) reply

// A reply is text, or the input of a tool.
type reply struct{ tool, text string }

func useTool(name string, keysAndValues ...string) reply {
	input := map[string]string{}
	for pair := range slices.Chunk(keysAndValues, 2) {
		input[pair[0]] = pair[1]
	}
	return reply{name, asJSON(input)}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // strings always encode
	return string(text)
}

// stopped begins the proxy's answer to a call that it did not let run.
const stopped = "Speedwave did not run this call"

var changedByProxy = regexp.MustCompile(`.{0,80}(:TOKEN_\w|\[withheld: ).{0,80}`)

// scriptedModel serves the Messages API from a plan, and keeps every request.
type scriptedModel struct {
	*testing.T
	plan []turn

	mu       sync.Mutex
	requests strings.Builder
}

func (m *scriptedModel) follow(plan ...turn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.plan = plan
}

func (m *scriptedModel) received() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests.String()
}

// keep notes a request, and returns its body.
func (m *scriptedModel) keep(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	fmt.Fprintln(&m.requests, r.URL, r.Header, string(body))
	return body
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := m.keep(r)
	if r.URL.Path != "/v1/messages" {
		http.NotFound(w, r)
		return
	}
	var preamble struct{ Model, System, Tools json.RawMessage }
	_ = json.Unmarshal(body, &preamble) // a fault shows below
	if at := changedByProxy.FindString(asJSON(preamble)); at != "" {
		m.Errorf("the client's preamble did not reach the provider as it is: %s", at)
	}
	var request struct {
		Tools    []struct{ Name string }
		Messages []struct{ Content json.RawMessage }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		m.Errorf("the provider cannot read a request: %v", err)
	}
	var results []string
	for _, message := range request.Messages {
		var blocks []struct {
			Type    string
			Content json.RawMessage
			IsError bool `json:"is_error"`
		}
		_ = json.Unmarshal(message.Content, &blocks) // plain text has none
		for _, block := range blocks {
			if block.IsError && !strings.Contains(string(block.Content), stopped) {
				m.Errorf("step %d failed: %s", len(results)+1, block.Content)
			}
			if block.Type == "tool_result" {
				results = append(results, string(block.Content))
			}
		}
	}
	next := reply{text: "Nothing to do."}
	if len(request.Tools) > 0 && len(results) < len(m.plan) && !m.Failed() { // the client asks for titles and such without tools
		next = m.plan[len(results)](results)
	}
	next.stream(w, len(results))
}

// stream sends the reply in pieces so small that every token is split.
func (reply reply) stream(w http.ResponseWriter, number int) {
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, format string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, fmt.Sprintf(format, args...))
		_ = http.NewResponseController(w).Flush()
	}
	block, delta, stop := `{"type":"text","text":""}`, `"text_delta","text"`, "end_turn"
	if reply.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, number, reply.tool)
		delta, stop = `"input_json_delta","partial_json"`, "tool_use"
	}
	event("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, number)
	event("content_block_start", `,"index":0,"content_block":%s`, block)
	for piece := range slices.Chunk([]rune(reply.text), 9) {
		event("content_block_delta", `,"index":0,"delta":{"type":%s:%s}`, delta, asJSON(string(piece)))
	}
	event("content_block_stop", `,"index":0`)
	event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":1}`, stop)
	event("message_stop", "")
}

// nodeTool returns the path of a program that scripts/install-node-tools has installed.
func nodeTool(t *testing.T, name string) string {
	t.Helper()
	folder := os.Getenv("SPEEDWAVE_TEST_NODE_TOOLS")
	if folder == "" {
		t.Skip("needs npm packages: run scripts/install-node-tools FOLDER and set SPEEDWAVE_TEST_NODE_TOOLS=FOLDER")
	}
	return filepath.Join(folder, "node_modules", ".bin", name)
}

// needNoWayOut keeps a real client from ever reaching a real provider.
func needNoWayOut(t *testing.T) {
	t.Helper()
	if os.Getenv("SPEEDWAVE_TEST_ENGINE") == "" {
		t.Skip("needs a network namespace with no way out: run the tests under scripts/with-engine")
	}
	routes, err := os.ReadFile("/proc/net/route")
	if err != nil || regexp.MustCompile(`(?m)^\S+\t00000000\t`).Match(routes) {
		t.Fatalf("SPEEDWAVE_TEST_ENGINE is set, but this network may have a default route (%v):\n%s", err, routes)
	}
}
