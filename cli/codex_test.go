package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"speedwave/compose/runtime/local"
)

// TestCodex has the real client change the owner in a file that also holds a password.
func TestCodex(t *testing.T) {
	codex := nodeTool(t, "codex")
	needNoWayOut(t)
	inBothRuntimes(t, func(r *rig) {
		work, asUser := r.desk()
		task, check := r.codexScenario(work)
		// Each runtime takes one of the two ways to the proxy.
		if r.runtime == local.Name {
			asUser(r.binary, "connect", "codex")
			check(asUser(codex, task...))
		} else {
			asUser(r.binary, "connect", "codex", "--proxy=false")
			check(asUser(r.binary, append([]string{"run", "--", codex}, task...)...))
		}
	})
}

// codexScenario starts the project with a worker and a scripted provider, and puts a file into the folder. It returns
// Codex's arguments, and what checks its answer, the file, and all that the provider has seen.
func (r *rig) codexScenario(work string) (task []string, check func(answer string)) {
	const password = `kiwi"lamp\4471` // Codex's JSON and JavaScript both escape it
	file := filepath.Join(work, "billing.conf")
	r.writeFile(file, "owner: "+oldAddress+"\nDB_PASSWORD="+password+"\n")
	model := scriptedResponses{&scriptedModel{T: r.T, plan: codexChangesOwner}}
	crm, _ := customerServer()
	r.up("--openai-url", r.serve(model).URL)
	r.run("worker", "add", "crm", "--url", r.serve(serveMCP(crm)).URL+"/mcp")

	task = []string{"exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", "The owner " + oldAddress + " has moved."}
	return task, func(answer string) {
		r.Helper()
		if want := "The owner is now " + newAddress + "."; answer != want {
			r.Errorf("the user read %q, want %q", answer, want)
		}
		if text, err := os.ReadFile(file); string(text) != "owner: "+newAddress+"\nDB_PASSWORD="+password+"\nOLD_PASSWORD="+password+"\n" {
			r.Errorf("the file holds %q (%v)", text, err)
		}
		if _, err := os.Stat(filepath.Join(work, "copied")); err == nil {
			r.Error("a command ran with the token of a secret")
		}
		seen := model.received()
		if !strings.Contains(seen, stopped) || !strings.Contains(seen, sealedReasoning) {
			r.Error("the provider was not told of the stopped call, or did not get its reasoning back")
		}
		if at := regexp.MustCompile(`.{0,80}(zielinska|-firm\.example|kiwi|lamp\\+4471).{0,80}`).FindString(seen); at != "" {
			r.Errorf("the provider got a value: %s", at)
		}
	}
}

var passwordToken = regexp.MustCompile(`DB_PASSWORD=(\[\w+:TOKEN_\d+\])`)

// codexChangesOwner takes all that it needs, names and tokens, from earlier results. Codex offers one tool, in whose
// JavaScript the model calls the others.
var codexChangesOwner = func() []turn {
	const search, script, read = 0, 1, 2
	call := func(tool, argument string) reply {
		return reply{"exec", "text(await tools." + tool + "(" + argument + "))"}
	}
	password := func(results []string) string {
		return strings.TrimPrefix(passwordToken.FindString(results[read]), "DB_PASSWORD=")
	}
	return []turn{
		func([]string) reply { return call("mcp__speedwave__search_tools", `{query: "look up a customer"}`) },
		func(results []string) reply {
			best := regexp.MustCompile(`crm\.\w+`).FindString(results[search])
			return call("mcp__speedwave__execute_code", `{code: "return (await `+best+`({id: 7})).email"}`)
		},
		func([]string) reply { return call("exec_command", `{cmd: "cat billing.conf", login: false}`) },
		func(results []string) reply {
			return call("exec_command", `{cmd: "echo `+password(results)+` > copied"}`)
		},
		func(results []string) reply {
			return call("apply_patch", asJSON(fmt.Sprintf(
				"*** Begin Patch\n*** Update File: billing.conf\n@@\n-owner: %s\n+owner: %s\n DB_PASSWORD=%s\n+OLD_PASSWORD=%[3]s\n*** End Patch",
				emailToken.FindString(results[read]), emailToken.FindString(results[script]), password(results))))
		},
		func(results []string) reply {
			return reply{text: "The owner is now " + emailToken.FindString(results[script]) + "."}
		},
	}
}()

// sealedReasoning has a card's number in it, which masking would change.
const sealedReasoning = "gAAAAAB-4111111111111111-sealed"

// scriptedResponses is a scriptedModel that serves the Responses API.
type scriptedResponses struct{ *scriptedModel }

func (m scriptedResponses) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := m.keep(r)
	if r.URL.Path != "/v1/responses" {
		http.NotFound(w, r)
		return
	}
	var request struct {
		Input []struct {
			Role                   string
			Tools, Content, Output json.RawMessage
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		m.Errorf("the provider cannot read a request: %v", err)
	}
	var results []string
	for _, item := range request.Input {
		if item.Output != nil {
			results = append(results, string(item.Output))
		} else if at := changedByProxy.FindString(string(item.Tools) + string(item.Content)); at != "" && item.Role == "developer" {
			m.Errorf("the client's preamble did not reach the provider as it is: %s", at)
		}
	}
	next := reply{text: "Nothing to do."}
	if len(results) > 0 {
		m.Logf("step %d gave %.600s", len(results), results[len(results)-1])
	}
	if len(results) < len(m.plan) && !m.Failed() {
		next = m.plan[len(results)](results)
	}
	next.streamResponse(w, len(results))
}

// streamResponse sends reasoning, and then the reply in pieces so small that every token is split.
func (reply reply) streamResponse(w http.ResponseWriter, number int) {
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, format string, args ...any) {
		fmt.Fprintf(w, "event: response.%s\ndata: {\"type\":\"response.%[1]s\",%s}\n\n", name, fmt.Sprintf(format, args...))
		_ = http.NewResponseController(w).Flush()
	}
	item, delta := `{"type":"message","id":"msg_%d","role":"assistant","content":[{"type":"output_text","text":%s}]}`, "output_text.delta"
	if reply.tool != "" {
		item = `{"type":"custom_tool_call","id":"ctc_%d","call_id":"call_%[1]d","name":"` + reply.tool + `","input":%s}`
		delta = "custom_tool_call_input.delta"
	}
	event("created", `"response":{"id":"resp_%d"}`, number)
	event("output_item.done", `"output_index":0,"item":{"type":"reasoning","id":"rs_%d","summary":[],"encrypted_content":%q}`, number, sealedReasoning)
	event("output_item.added", `"output_index":1,"item":%s`, fmt.Sprintf(item, number, `""`))
	for piece := range slices.Chunk([]rune(reply.text), 9) {
		event(delta, `"output_index":1,"delta":%s`, asJSON(string(piece)))
	}
	event("output_item.done", `"output_index":1,"item":%s`, fmt.Sprintf(item, number, asJSON(reply.text)))
	event("completed", `"response":{"id":"resp_%d"}`, number)
}
