package cli

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"speedwave/compose/runtime/docker"
)

func (r *rig) addFromNPM(name, spec string, more ...string) {
	r.Helper()
	args := []string{"worker", "add", name, "--npx", spec}
	if r.runtime == docker.Name {
		args = append(args, "--base-image", r.nodeImage())
	}
	r.run(append(args, more...)...)
}

func TestServerFilesystemFromNPM(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		r.useLoopbackRegistry()
		lent, writable := r.folderWith("note.txt", "write to anna@example.com"), r.folderWith()
		r.up()
		r.rewrite(r.ConfigFile(), "version: 1\n", "version: 1\npolicy: {rules: [{tool: writeFile, action: allow}]}\n")
		r.addFromNPM("files", "@modelcontextprotocol/server-filesystem", "--mount", lent, "--mount", writable+":rw", "--", lent, writable)
		if config := r.keptFiles()["config"]; !regexp.MustCompile(`server-filesystem@\d+\.\d+\.\d+`).MatchString(config) {
			r.Errorf("the version is not pinned in:\n%s", config)
		}

		// The address is a token to the script, and itself again in the copy.
		r.mentions(r.run("exec", fmt.Sprintf(`const {content} = await files.readTextFile({path: %q});
			await files.writeFile({path: %q, content});
			return content`, lent+"/note.txt", writable+"/copy.txt")), "write to [EMAIL:TOKEN_")
		if text, err := os.ReadFile(writable + "/copy.txt"); string(text) != "write to anna@example.com" {
			r.Errorf("the copy holds %q: %v", text, err)
		}
		if r.runtime == docker.Name {
			r.fails("read-only file system", "exec", fmt.Sprintf(`await files.writeFile({path: %q, content: ""})`, lent+"/new.txt"))
		}
		r.fails("404", "worker", "set", "files", "--npx", "not-in-the-registry")
		r.mentions(r.run("search", "read a text file"), "files.readTextFile")
	})
}

func TestPackedServerFromNPM(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		r.useLoopbackRegistry()
		dir := r.folderWith()
		pack := exec.Command("tar", "-czf", filepath.Join(dir, "memory.tgz"), "-C", filepath.Join(npmModules(r.T), "@modelcontextprotocol"), "server-memory")
		if output, err := pack.CombinedOutput(); err != nil {
			r.Fatalf("%v: %s", err, output)
		}
		r.up()
		r.prepare = func(command *exec.Cmd) { command.Dir = dir }
		r.addFromNPM("memory", "./memory.tgz", "--mount", ".:rw", "--set", "MEMORY_FILE_PATH="+filepath.Join(dir, "memory.jsonl"))
		r.prepare = func(*exec.Cmd) {}
		r.run("exec", `await memory.createEntities({entities: [{name: "Warsaw", entityType: "city", observations: ["on the Vistula"]}]})`)
		r.run("down")
		r.up()
		r.returns("Warsaw", `(await memory.searchNodes({query: "Vistula"})).entities[0].name`)
	})
}

func TestServerEverythingAsACommand(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		program := filepath.Join(npmModules(r.T), ".bin", "mcp-server-everything")
		r.env = append(r.env, "NOT_FOR_WORKERS=1")
		r.up()
		_, stderr, _ := r.try("worker", "add", "all", r.secret("api_key", rand.Text()), "--set", "HOME=/nowhere", "--", program)
		r.mentions(stderr, "is not isolated")
		r.returns("The sum of 2 and 3 is 5.", `await all.getSum({a: 2, b: 3})`)
		r.returns(`["[REDACTED][speedwave]","/nowhere",null]`, `const env = await all.getEnv(); return [env.API_KEY, env.HOME, env.NOT_FOR_WORKERS]`)
	})
}

func TestServerEverythingOverHTTPInAnImage(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	modules := npmModules(t)
	// On a project that is down, so that it is started only for the trial.
	r.run("worker", "add", "all", "--image", r.nodeImage(), "--mount", modules, "--port", "3001", r.secret("api_key", rand.Text()),
		"--", "node", filepath.Join(modules, ".bin", "mcp-server-everything"), "streamableHttp")
	r.up()
	r.returns("[REDACTED][speedwave]", `(await all.getEnv()).API_KEY`)
	r.returns("20", `(await batch(Array.from({length: 20}, () => all.triggerLongRunningOperation({duration: 0.2, steps: 2})))).results.length`)
}
