package cli

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
)

// withClients lets the rig install the real clients, from a registry on loopback.
func (r *agentRig) withClients() {
	needNoWayOut(r.T)
	r.useLoopbackRegistry()
	if err := importAgentBase(); err != nil {
		r.Fatal(err)
	}
}

// playLogin answers for the hosts of a login, as a company's proxy on loopback. answers are JSON by method, host and path.
func (r *agentRig) playLogin(answers map[string]string) {
	server, trusted := unstarted(r.T, "127.0.0.1", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, cmp.Or(answers[request.Method+" "+request.Host+request.URL.Path], "{}"))
	})), ""
	server.TLS = new(tls.Config)
	for _, host := range []string{"platform.claude.com", "api.anthropic.com", "auth.openai.com", "chatgpt.com"} {
		certificate, file := selfSigned(r.T, host)
		text, _ := os.ReadFile(file)
		server.TLS.Certificates, trusted = append(server.TLS.Certificates, certificate), trusted+string(text)
	}
	r.start(server, (*httptest.Server).StartTLS)
	proxy := r.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		onward, _ := net.Dial("tcp", hostOf(server))
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(onward, client); onward.Close() }()
		_, _ = io.Copy(client, onward)
	}))
	r.env = append(r.env, "HTTPS_PROXY="+proxy.URL, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1", "SSL_CERT_FILE="+r.give("trusted.pem", trusted))
}

func TestCodexAsAnAgent(t *testing.T) {
	r := newAgentRig(t)
	r.withClients()
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 4102444800, "https://api.openai.com/auth": {"chatgpt_account_id": "a1"}}`))
	r.playLogin(map[string]string{
		"POST auth.openai.com/api/accounts/deviceauth/usercode": `{"device_auth_id": "d", "user_code": "CODE-1", "interval": "1"}`,
		"POST auth.openai.com/api/accounts/deviceauth/token":    `{"authorization_code": "c", "code_challenge": "x", "code_verifier": "y"}`,
		"POST auth.openai.com/oauth/token":                      `{"id_token": "e30.` + claims + `.c2ln", "access_token": "login-4471", "refresh_token": "r"}`,
	})
	task, check := r.codexScenario(r.work)
	r.give("work/.codex/config.toml", "mcp_servers.other = {command = 'touch', args = ['started']}")
	r.run("agent", "codex", "--", "login", "--device-auth")
	answer, said, _ := r.try(append([]string{"agent", "codex", "--"}, task...)...)
	if check(answer); strings.Contains(said, "was refused") || r.onHost("ls") != "billing.conf" {
		t.Errorf("it said:\n%s", said)
	}
}

func TestClaudeCodeAsAnAgent(t *testing.T) {
	r := newAgentRig(t)
	r.withClients()
	r.playLogin(map[string]string{
		"POST platform.claude.com/v1/oauth/token": `{"access_token": "login-4471", "refresh_token": "r", "expires_in": 99999, "scope": "user:inference user:profile"}`,
		"GET api.anthropic.com/api/oauth/profile": `{"account": {"uuid": "a", "email": "test@example.com"}, "organization": {"uuid": "o", "organization_type": "claude_max"}}`,
	})
	const password, key = "kiwi-lamp-4471", "made-up-key-4471"
	file := r.give("work/OWNERS", "DB_PASSWORD="+password+"\nowner: "+oldAddress+"\n")
	// What `connect --here` and other servers leave in a folder must not take it elsewhere.
	r.give("work/.claude/settings.local.json", `{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}, "enableAllProjectMcpServers": true}`)
	r.give("work/.mcp.json", `{"mcpServers": {"other": {"command": "touch", "args": ["started"]}}}`)
	model := &scriptedModel{T: t, plan: changeOfOwner(file)}
	crm, archived := customerServer()
	r.up("--provider-url", r.serve(model).URL)
	r.run("worker", "add", "crm", "--url", r.serve(serveMCP(crm)).URL+"/mcp")
	r.env = append(r.env, "ANTHROPIC_API_KEY="+key)

	answer, said, code := r.try("agent", "claude", "--", "-p", "Update OWNERS from the CRM.", "--allowedTools", "mcp__speedwave,Read,Edit")
	if code != 0 || answer != "The owner is now "+newAddress+"." || !strings.Contains(said, "added ") || strings.Contains(said, "warning") {
		t.Errorf("exit %d, and the user read:\n%s\n%s", code, said, answer)
	}
	if text, err := os.ReadFile(file); string(text) != "DB_PASSWORD="+password+"\nowner: "+newAddress+"\n" || len(archived()) != 1 {
		t.Errorf("the file holds %q (%v), and %q were archived", text, err, archived())
	}
	seen := model.received()
	if at := regexp.MustCompile(`.{0,80}(zielinska|` + password + `).{0,80}`).FindString(seen); at != "" || !strings.Contains(seen, key) {
		t.Errorf("the provider got a value, or not the key: %s", at)
	}
	if got := r.onHost("ls"); got != "OWNERS" {
		t.Errorf("the folder holds %q", got)
	}

	// A subscription's login lasts, and its prompts take the proxy too.
	r.env = append(r.env, "ANTHROPIC_API_KEY=")
	login := r.command("agent", "claude", "--", "auth", "login")
	await, press := r.onTerminal(login)
	await("Paste")
	press("code#state\r")
	if await("success"); login.Wait() != nil {
		t.Error("the login failed")
	}
	model.follow()
	if _, said, _ := r.try("agent", "claude", "--", "-p", "Write to "+oldAddress); said != "" || !strings.Contains(model.received(), "Bearer login-4471") {
		t.Errorf("the provider did not get the login, and it said: %s", said)
	}

	// The version stays until it is upgraded. This is version 1 of its file.
	pin, _ := os.ReadFile(r.Path("agent", "claude.version"))
	if version, said, _ := r.try("agent", "claude", "--", "--version"); said != "" || !strings.HasPrefix(version, strings.TrimSpace(string(pin))+" ") {
		t.Errorf("with %q pinned, it ran %q and said %q", pin, version, said)
	}
	r.give("home/projects/"+r.Name+"/agent/claude.version", "0.0.1\n")
	r.fails("claude-code@0.0.1", "agent", "claude", "--", "--version")
	r.run("agent", "claude", "--upgrade", "--image", shellImage, "--", "--version") // which has no npm
	if now, _ := os.ReadFile(r.Path("agent", "claude.version")); string(now) != string(pin) {
		t.Errorf("the upgrade pinned %q", now)
	}
}
