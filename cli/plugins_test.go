package cli

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"speedwave/compose/runtime/docker"
	"speedwave/compose/runtime/local"
)

// folderWith writes files, given as name and text, into a folder that containers can read.
func (r *rig) folderWith(files ...string) string {
	r.Helper()
	dir, _ := filepath.EvalSymlinks(r.TempDir())
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o644); err != nil {
			r.Fatal(err)
		}
	}
	if err := os.Chmod(dir, 0o777); err != nil { // root's containers run as another user
		r.Fatal(err)
	}
	return dir
}

func (r *rig) rewrite(file, old, replacement string) {
	r.Helper()
	text, err := os.ReadFile(file)
	if err != nil || !strings.Contains(string(text), old) {
		r.Fatalf("no %q in %s: %v", old, file, err)
	}
	if err := os.WriteFile(file, []byte(strings.Replace(string(text), old, replacement, 1)), 0o644); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) mentions(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// inspected returns what the engine tells of one of the project's containers.
func (r *rig) inspected(service, format string) string {
	r.Helper()
	output, err := exec.Command("docker", "inspect", "--format", format, "speedwave_"+r.Name+"_mcp_"+service).CombinedOutput()
	if err != nil {
		r.Fatalf("docker inspect: %v: %s", err, output)
	}
	return string(output)
}

// keptFiles returns the project's config and credentials.
func (r *rig) keptFiles() map[string]string {
	config, _ := os.ReadFile(r.ConfigFile())
	files := map[string]string{"config": string(config)}
	_ = filepath.WalkDir(r.TokensDir(""), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text, _ := os.ReadFile(path)
			files[path] = string(text)
		}
		return nil
	})
	return files
}

func TestScaffoldedPlugin(t *testing.T) {
	inBothRuntimes(t, func(r *rig) {
		dir := filepath.Join(r.TempDir(), "greeter")
		r.run("worker", "new", "greeter", "--dir", dir)
		r.up()
		r.fails("its settings are: GREETING", "worker", "add", "greeter", "--plugin", dir, "--set", "GRETING=Hi")
		r.run("worker", "add", "greeter", "--plugin", dir)
		const greet = `(await greeter.greet({name: "world"})).greeting`
		r.returns("Hello, world!", greet)

		r.rewrite(filepath.Join(dir, "main.go"), `"!"`, `"?"`)
		r.fails("its settings are: GREETING", "worker", "set", "greeter", "--set", "GRETING=Hi")
		r.run("worker", "set", "greeter", "--set", "greeting=Ahoy")
		r.returns("Ahoy, world!", greet)
		r.run("worker", "set", "greeter", "--memory", "1g")
		_, said, _ := r.try("worker", "set", "greeter", "--plugin", dir)
		r.mentions(said, "memory limit (128m) in place of 1g")
		r.returns("Ahoy, world?", greet)

		r.rewrite(filepath.Join(dir, "main.go"), "func main() {", `func main() { log.Fatal("no luck")`+"\n")
		r.fails("no luck", "worker", "set", "greeter", "--plugin", dir)
		r.returns("Ahoy, world?", greet)
	})
}

func TestAnHTTPProgramCanBeChangedWhileItRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, local.Name)
	r.up()
	free := unstarted(t, "127.0.0.1", nil).Listener
	_, port, _ := net.SplitHostPort(free.Addr().String())
	free.Close()
	r.run("worker", "add", "crm", "--port", port, "--", "http-server", port)
	r.run("worker", "set", "crm", "--set", "REGION=north")
	r.returns("5", `await crm.variableLength({name: "REGION"})`)
}

// nodeServer is a stdio server without an SDK. Its one tool fetches a URL with
// the worker's key, through the proxy that the environment names.
const nodeServer = `
const http = require("node:http");
const proxy = new URL(process.env.HTTP_PROXY);
const get = (path) => new Promise((resolve) => {
  const headers = { host: new URL(path).host, authorization: process.env.API_KEY };
  http.get({ host: proxy.hostname, port: proxy.port, path, headers, agent: new http.Agent() }, async (response) => resolve((await response.toArray()).join("")));
});
const methods = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "fetcher", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "get", inputSchema: { type: "object" } }] }),
  "tools/call": async (params) => ({ content: [{ type: "text", text: await get(params.arguments.url) }] }),
};
console.log("Starting with", process.env.API_KEY);
require("node:readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) }));
});
`

func TestDockerfilePlugin(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	const manifest = "version: 1\nname: fetcher\nsecrets: [{name: api_key, help: the key, required: true}]\n"
	dir := r.folderWith("speedwave-plugin.yml", manifest, "server.js", nodeServer,
		"Dockerfile", "FROM "+r.nodeImage()+"\nWORKDIR /app\nCOPY server.js .\nCMD [\"node\", \"server.js\"]\n")
	key := rand.Text()
	service := r.serveOutside(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprint(w, request.Header.Get("Authorization") == key, " ", request.Header.Get("Authorization"))
	}))
	host, get := service.Listener.Addr().String(), fmt.Sprintf("await fetcher.get({url: %q})", service.URL)
	r.up()
	hub := r.inspected("hub", "{{.Id}} {{.State.StartedAt}}")

	r.fails("it needs the secret api_key", "worker", "add", "fetcher", "--plugin", dir)
	r.run("worker", "add", "fetcher", "--plugin", dir, r.secret("api_key", key))
	fix := "--allow-host " + host
	r.mentions(r.run("exec", get), fix)
	r.mentions(strings.Join(r.status().Workers[0].Problems, "\n"), "was refused a connection to "+host, fix)
	r.mentions(r.run("logs", "fetcher"), fix, "Starting with [REDACTED][speedwave]")

	r.run("worker", "set", "fetcher", "--allow-host", host)
	r.returns("true [REDACTED][speedwave]", get)
	if problems := r.status().Workers[0].Problems; len(problems) > 0 {
		t.Errorf("status still reports %q", problems)
	}
	if r.inspected("hub", "{{.Id}} {{.State.StartedAt}}") != hub {
		t.Error("the hub was restarted")
	}
	for what, text := range map[string]string{
		"docker inspect": r.inspected("fetcher", "{{json .}}"), "the logs": r.run("logs"), "the config": r.keptFiles()["config"],
	} {
		if strings.Contains(text, key) {
			t.Errorf("the key is in %s", what)
		}
	}
	r.mentions(r.inspected("fetcher", "{{.HostConfig.ReadonlyRootfs}} {{.HostConfig.CapDrop}} {{range .Mounts}}{{.Destination}}:{{.RW}} {{end}}"), "true [ALL]", "/tokens:false")
}

func TestFailedAddLeavesTheProjectAsItWas(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	const manifest = "version: 1\nname: bad\n"
	from := "FROM " + r.nodeImage() + "\n"
	r.up()
	before, services := r.keptFiles(), r.status().Services
	for want, source := range map[string][]string{
		"privileged: refused":                 {"--plugin", r.folderWith("speedwave-plugin.yml", manifest+"privileged: true", "Dockerfile", from)},
		"missing.js":                          {"--plugin", r.folderWith("speedwave-plugin.yml", manifest, "Dockerfile", from+"COPY missing.js /")},
		`"stdio" is not in the worker's PATH`: {"--image", r.nodeImage(), "--", "stdio"},
		"no licence":                          {"--image", r.nodeImage(), r.secret("key", rand.Text()), "--", "node", "-e", `throw new Error("no licence")`},
	} {
		r.fails(want, append([]string{"worker", "add", "bad"}, source...)...)
		if diff := cmp.Diff(before, r.keptFiles()) + cmp.Diff(services, r.status().Services); diff != "" {
			t.Errorf("%s: %s", want, diff)
		}
	}
}

// registry serves one image with the file /hello, and asks for an anonymous token as the public ones do.
func (r *rig) registry() (image string) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	if err := errors.Join(archive.AddFS(fstest.MapFS{"hello": {Data: []byte("pulled"), Mode: 0o644}}), archive.Close()); err != nil {
		r.Fatal(err)
	}
	blobs := map[string]string{}
	add := func(kind, blob string) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(blob)))
		blobs[digest] = blob
		return fmt.Sprintf(`{"mediaType":"application/vnd.oci.image.%s","digest":%q,"size":%d}`, kind, digest, len(blob))
	}
	config := fmt.Sprintf(`{"os":"linux","architecture":%q,"rootfs":{"type":"layers","diff_ids":["sha256:%x"]},"history":[{}]}`,
		runtime.GOARCH, sha256.Sum256(layer.Bytes()))
	blobs["latest"] = fmt.Sprintf(`{"schemaVersion":2,"config":%s,"layers":[%s]}`,
		add("config.v1+json", config), add("layer.v1.tar", layer.String()))
	add("manifest.v1+json", blobs["latest"])
	server := r.serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch blob := blobs[filepath.Base(request.URL.Path)]; {
		case request.URL.Path == "/token":
			fmt.Fprint(w, `{"token":"anybody"}`)
		case request.Header.Get("Authorization") == "":
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+request.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			w.Header().Set("Docker-Content-Digest", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(blob))))
			http.ServeContent(w, request, "", time.Time{}, strings.NewReader(blob))
		}
	}))
	return server.Listener.Addr().String() + "/base"
}

func TestADockerfileMayMountAndPull(t *testing.T) {
	t.Parallel()
	r := newRig(t, docker.Name)
	steps := fmt.Sprintf(`FROM %s AS pulled
FROM %s
RUN --mount=type=bind,from=pulled,target=/in ["node", "-e", "throw 'it was ' + fs.readFileSync('/in/hello')"]
`, r.registry(), r.nodeImage())
	dir := r.folderWith("speedwave-plugin.yml", "version: 1\nname: built\n", "Dockerfile", steps)
	r.fails("it was pulled", "worker", "add", "built", "--plugin", dir)
}
