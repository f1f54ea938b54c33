package clients

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func withProxy(conn Connection) Connection {
	conn.Proxy = true
	return conn
}

func TestConnectingCodexSetsTheProxy(t *testing.T) {
	const own = "model = 'm' # mine\n\n[model_providers.other]\nname = 'other'\n"
	m, c := scratch(t), client(t, Codex)
	conn, file := withProxy(acme(m)), c.user(m)
	write(t, file, own)
	for _, port := range []string{"4001", "4002"} {
		conn.ProxyURL = strings.Replace(conn.ProxyURL, "4001", port, 1)
		apply(t, c.Connect, m, conn)
		if text := read(t, file); strings.Count(text, "base_url") != 1 || !strings.Contains(text, conn.ProxyURL+"/v1") || !strings.Contains(text, own) {
			t.Fatalf("the file holds %s", text)
		}
		if again, advice := apply(t, c.Connect, m, conn), ReviewFolder(m, conn).Advice; again != nil || advice != nil {
			t.Errorf("connecting again changed %q, and the advice is %q", again, advice)
		}
	}
	snippets, err := c.Snippets(m, conn)
	if check(t, err); !strings.HasPrefix(read(t, file), strings.Split(snippets[0].Text, "\n\n")[0]) {
		t.Errorf("--print gives %s", snippets[0].Text)
	}

	// Codex takes no provider from a folder's file, so a second project is told of `run`.
	second, before := withProxy(connection(m, "crm")), read(t, file)
	apply(t, c.Connect, m, second)
	if advice := ReviewFolder(m, second).Advice; len(advice) != 1 || !strings.Contains(advice[0], "speedwave run -p crm -- codex") {
		t.Errorf("the advice is %q", advice)
	}
	if text := read(t, filepath.Join(m.Dir, c.project)); strings.Contains(text, "model_provider") {
		t.Errorf("the folder's file holds %s", text)
	}
	apply(t, c.Disconnect, m, second)
	wantFile(t, file, before)

	apply(t, c.Connect, m, acme(m))
	if text := read(t, file); strings.Contains(text, "base_url") || !strings.Contains(text, "mcp_servers") {
		t.Errorf("without the proxy, the file holds %s", text)
	}
	apply(t, c.Connect, m, conn)
	apply(t, c.Disconnect, m, conn)
	wantFile(t, file, own)
}

func TestWhatStandsInCodexsWay(t *testing.T) {
	const user, managed = ".codex/config.toml", "etc/codex/managed_config.toml"
	for _, tt := range []struct {
		file, text, openAIURL string
		env                   []string
		connect, run          string // the errors
	}{
		{file: user, text: `model_provider = "openai"`},
		{file: user, text: `model_provider = "azure"`, connect: "sets model_provider", run: "sets model_provider"},
		{file: managed, text: `model_provider = "openai"`, connect: managed, run: managed},
		{file: user, text: `openai_base_url = "https://gw.example/v1"`, connect: "--openai-url", run: "--openai-url"},
		{file: user, text: `openai_base_url = "https://gw.example/v1/"`, openAIURL: "https://gw.example"},
		{file: ".codex/work.config.toml", text: `model_provider = "ollama"`, run: "work.config.toml"},
		{file: user, env: []string{"OPENAI_BASE_URL", "https://gw.example"}, run: "OPENAI_BASE_URL names a gateway"},
		{file: user, env: []string{"HTTP_PROXY", "http://web.example"}, connect: "NO_PROXY"},
	} {
		m := scratch(t, tt.env...)
		m.Managed = filepath.Join(m.Home, "etc", "claude-code")
		write(t, filepath.Join(m.Home, tt.file), tt.text)
		conn := withProxy(acme(m))
		conn.OpenAIURL = tt.openAIURL
		_, connectErr := client(t, Codex).Connect(m, conn)
		_, runErr := PrepareLaunch(m, conn, []string{"codex", "-p", "work"}, "")
		for i, err := range []error{connectErr, runErr} {
			if want := []string{tt.connect, tt.run}[i]; want == "" {
				check(t, err)
			} else {
				wantError(t, err, want)
			}
		}
	}
}

func TestLaunchingCodex(t *testing.T) {
	m := scratch(t, "OPENAI_API_KEY", "key")
	conn := acme(m)
	launch := func(args ...string) (Launch, error) {
		return PrepareLaunch(m, conn, args, filepath.Join(m.Home, "settings"))
	}
	for _, useKey := range []bool{true, false} {
		got, err := launch("/bin/codex", "exec", "move model_provider = x to the cloud")
		if check(t, err); !slices.Equal(got.Args[1:len(got.Args)-2], CodexArgs(conn.ProxyURL, useKey)) || got.Env["OPENAI_BASE_URL"] != conn.ProxyURL+"/v1" {
			t.Errorf("the launch is %q", got)
		}
		write(t, codexFile(m, "auth.json"), "{}") // a login comes before the key
	}
	for _, args := range [][]string{{"--oss"}, {"--remote=ws://x"}, {"cloud"}, {"-c", "model_provider=x"}, {"-cmodel_providers.speedwave.base_url=x"}} {
		_, err := launch(append([]string{"codex"}, args...)...)
		wantError(t, err, "goes past the proxy")
	}

	// Another program that starts Codex cannot be given its arguments.
	wrappers := [][]string{{"npx", "@openai/codex@1"}, {"sh", "-c", "cd x && codex exec hi"}}
	for _, args := range wrappers {
		_, err := launch(args...)
		wantError(t, err, "a plain `codex` does not use the proxy")
	}
	apply(t, client(t, Codex).Connect, m, withProxy(conn))
	for _, args := range append(wrappers, []string{"aider"}) {
		got, err := launch(args...)
		if check(t, err); !slices.Equal(got.Args, args) || got.Env["OPENAI_BASE_URL"] != "" {
			t.Errorf("the launch is %q", got)
		}
	}
	conn.OpenAIURL = "http://localhost:8000"
	if got, err := launch("aider"); err != nil || got.Env["OPENAI_BASE_URL"] != conn.ProxyURL+"/v1" {
		t.Errorf("the launch is %q (%v)", got, err)
	}
}
