package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"speedwave/compose/runtime/local"
	"speedwave/hub/pii"
)

var alias = regexp.MustCompile(`\[[A-Z_]+:TOKEN_\d{12}\]`)

// TestMasksDoNotCorruptClaudeCodesWork has the real client read a file, and then follow a model that knows it masked.
func TestMasksDoNotCorruptClaudeCodesWork(t *testing.T) {
	claude := nodeTool(t, "claude")
	needNoWayOut(t)
	t.Parallel()
	r := newRig(t, local.Name)
	work, asUser := r.desk()
	model := &scriptedModel{T: t}
	r.up("--provider-url", r.serve(model).URL)

	// edit gives each of the steps the aliases that the model read, and the result of the step before.
	type step func(file string, read []string, last string) reply
	edit := func(name, before, after, hidden string, steps ...step) {
		t.Helper()
		file := filepath.Join(work, name)
		r.writeFile(file, before)
		plan := []turn{func([]string) reply { return useTool("Read", "file_path", file) }}
		for _, next := range steps {
			plan = append(plan, func(results []string) reply {
				return next(file, alias.FindAllString(results[0], -1), results[len(results)-1])
			})
		}
		model.follow(plan...)
		asUser(r.binary, "run", "--", claude, "-p", "Update "+name+".", "--allowedTools", "Read,Edit,Write,Bash")
		if text, err := os.ReadFile(file); string(text) != after {
			t.Errorf("%s holds %q (%v), want %q", name, text, err, after)
		}
		if at := regexp.MustCompile(`.{0,80}(` + hidden + `).{0,80}`).FindString(model.received()); at != "" {
			t.Errorf("the provider got a value: %s", at)
		}
	}

	const env = "PORT=3000\nDB_PASSWORD=kiwi-lamp-4471\n"
	edit(".env", env, strings.Replace(env, "3000", "4000", 1), "kiwi-lamp",
		func(file string, read []string, _ string) reply {
			return useTool("Bash", "command", "cat > "+file+" <<'END'\nPORT=4000\nDB_PASSWORD="+read[0]+"\nEND")
		},
		func(file string, read []string, last string) reply {
			if text, _ := os.ReadFile(file); string(text) != env || !strings.Contains(last, "edit tools") {
				t.Errorf("after the command the file holds %q, and the model hears %s", text, last)
			}
			return useTool("Write", "file_path", file, "content", "PORT=4000\nDB_PASSWORD="+read[0]+"\n")
		})

	edit("OWNERS", "owner: "+oldAddress+"\n", "* "+oldAddress+"\n", "zielinska",
		func(file string, read []string, _ string) reply {
			return useTool("Write", "file_path", file, "content", "* "+read[0][:len(read[0])-4]+"\n")
		},
		func(file string, read []string, last string) reply {
			if !strings.Contains(last, "Copy each token whole") {
				t.Errorf("after a token that was cut the model hears %s", last)
			}
			return useTool("Write", "file_path", file, "content", "* "+strings.Trim(read[0], "[]")+"\n")
		})

	// So far the only names were the client's own, of itself and of models, which it also puts into messages.
	if at := regexp.MustCompile(`.{0,80}PERSON:TOKEN_\d.{0,80}`).FindString(model.received()); at != "" {
		t.Errorf("the client's own text was masked: %s", at)
	}

	const note = "# The model sees [PERSON:TOKEN_…].\n"
	edit("team.yml", note+"author: Małgorzata Wiśniewska\nreviewer: Peter O'Connor\n",
		note+"author: Peter O'Connor\nreviewer: Małgorzata Wiśniewska\n", "Wiśniewska|Connor",
		func(file string, read []string, _ string) reply {
			if len(read) != 2 {
				t.Errorf("the model read the aliases %q, want two", read)
				return reply{text: "I cannot."}
			}
			return useTool("Edit", "file_path", file, "old_string", note+"author: "+read[0]+"\nreviewer: "+read[1],
				"new_string", note+"author: "+read[1]+"\nreviewer: "+read[0])
		})
}

func TestARunningProjectTakesANewKey(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		model := &scriptedModel{T: r.T}
		crm, archived := customerServer()
		running := r.up("--provider-url", r.serve(model).URL)
		r.run("worker", "add", "crm", "--url", r.serve(serveMCP(crm)).URL+"/mcp")
		processes := func() string {
			if r.runtime != local.Name {
				return fmt.Sprint(r.containerIDs())
			}
			return fmt.Sprint(r.hostProcesses())
		}
		const lookUp = "return (await crm.getCustomer({id: 7})).email"
		before, old := processes(), r.run("exec", lookUp)

		r.run("pii", "rotate")
		if info, err := os.Stat(pii.KeyFile(r.KeyDir())); err != nil || info.Mode().Perm() != 0o600 {
			r.Errorf("the keyring is %v (%v)", info, err)
		}
		fresh := r.run("exec", lookUp)
		r.run("exec", fmt.Sprintf("for (const email of [%q, %q]) await crm.archiveAddress({email})", old, fresh))
		if got := archived(); fresh == old || !slices.Equal(got, []string{newAddress, newAddress}) {
			r.Errorf("%s and %s reached the worker as %q", old, fresh, got)
		}
		body := `{"messages":[{"role":"user","content":"` + old + fresh + `"}]}`
		response, err := http.Post(running.ProxyURL+"/v1/messages", "application/json", strings.NewReader(body))
		if err != nil {
			r.Fatal(err)
		}
		response.Body.Close()
		if seen := alias.FindAllString(model.received(), -1); len(seen) != 2 || seen[0] != seen[1] {
			r.Errorf("the provider got %s", model.received())
		}
		if r.run("up"); processes() != before {
			r.Errorf("the processes were %s, and are %s", before, processes())
		}
	})
}
