package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"speedwave/compose/clients"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

// baseImage has git, curl, a compiler and the usual shell tools.
const baseImage = "node:24"

const (
	doorURL     = "http://" + runtime.Door
	hubURL      = doorURL + "/mcp"
	caFile      = "/etc/speedwave/login.pem"
	codexConfig = "/etc/codex/managed_config.toml"
)

// A client is a coding agent that Speedwave can install. Every container is prepared for all of them.
type client struct {
	pkg string
	env map[string]string
	// files hold the settings that outrank the user's and the folder's. They are a convenience: the door is the limit.
	files map[string]string
	// login lists the requests of a subscription's login, as patterns of http.ServeMux. None of them reaches a model.
	login []string
}

var claudeEnv = map[string]string{
	"ANTHROPIC_BASE_URL": doorURL, "NODE_EXTRA_CA_CERTS": caFile,
	"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC":             "1", // which includes its updates
	"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
	"IS_SANDBOX": "1", // or on a rootless engine it takes itself for root
}

var known = map[string]client{
	"claude": {
		pkg: "@anthropic-ai/claude-code", env: claudeEnv,
		files: map[string]string{
			"/etc/claude-code/managed-settings.json": `{"skipWebFetchPreflight": true, "env": ` + string(mcpwire.JSON(claudeEnv)) + `}`,
			"/etc/claude-code/managed-mcp.json": `{"mcpServers": {"speedwave": {"type": "http", "url": "` + hubURL +
				`", "headers": {"Authorization": "Bearer ${SPEEDWAVE_HUB_TOKEN}"}}}}`,
		},
		login: []string{
			"GET platform.claude.com/v1/oauth/hello", "POST platform.claude.com/v1/oauth/token",
			"GET api.anthropic.com/api/hello", "GET api.anthropic.com/api/oauth/profile", "GET api.anthropic.com/api/oauth/usage",
			"GET api.anthropic.com/api/oauth/claude_cli/roles", "GET api.anthropic.com/api/claude_code/settings",
			"GET api.anthropic.com/api/claude_code/policy_limits",
		},
	},
	"codex": {
		pkg: "@openai/codex", env: map[string]string{"OPENAI_BASE_URL": doorURL + "/v1", "CODEX_CA_CERTIFICATE": caFile},
		files: map[string]string{
			// Its own sandbox needs namespaces, which the container withholds. Its daemon would serve other agents too.
			codexConfig: `sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
features = {apps = false, plugins = false, daemon_auto_start = false}
mcp_servers.speedwave = {url = "` + hubURL + `", bearer_token_env_var = "SPEEDWAVE_HUB_TOKEN", tool_timeout_sec = 900}
`,
			"/etc/codex/requirements.toml": `mcp_servers.speedwave.identity.url = "` + hubURL + `"`,
		},
		login: []string{
			"POST auth.openai.com/api/accounts/deviceauth/usercode", "POST auth.openai.com/api/accounts/deviceauth/token",
			"POST auth.openai.com/oauth/token", "POST auth.openai.com/oauth/revoke",
			"GET chatgpt.com/backend-api/wham/usage", "GET chatgpt.com/backend-api/wham/accounts/check",
			"GET chatgpt.com/backend-api/wham/settings/user", "GET chatgpt.com/backend-api/wham/config/bundle",
		},
	},
}

// Clients returns the names that `agent` takes.
func Clients() []string { return slices.Sorted(maps.Keys(known)) }

func clientFiles(d *door) map[string]string {
	files := map[string]string{caFile: d.login.authority}
	for _, c := range known {
		maps.Copy(files, c.files)
	}
	for pair := range slices.Chunk(clients.CodexArgs(doorURL, d.keys["OPENAI_API_KEY"] != ""), 2) {
		files[codexConfig] += pair[1] + "\n"
	}
	return files
}

// program returns the image and the command of a session, and pulls or builds the image if it is not there.
func program(ctx context.Context, p project.Project, rt runtime.Runtime, o Options) (own runtime.Program, err error) {
	if o.Image != "" {
		pull := &source.Build{Image: o.Image, Doing: "Pulling " + o.Image, Verbose: true, Args: []string{"sh"}}
		if own, err = rt.Build(ctx, "", pull); err != nil {
			return own, err
		}
	}
	if o.Client == "" && o.Image != "" && len(o.Args) > 0 {
		own.Command = o.Args
		return own, nil
	}
	name := cmp.Or(o.Client, "claude")
	file := p.Path("agent", name+".version")
	saved, err := text.ReadFile(file, text.MaxFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return own, err
	}
	build := func(version, bin string) (*source.Build, func() string) {
		b, pinned := source.PackageBuild(known[name].pkg+"@"+version, bin, baseImage, own.ImageID)
		b.Verbose = true
		return b, pinned
	}
	version := strings.TrimSpace(string(saved))
	old, _ := build(version, name)
	wanted, pinned := build(version, name)
	if version == "" || o.Upgrade {
		wanted, pinned = build("latest", "")
	}
	built, err := rt.Build(ctx, runtime.Agent+"."+name, wanted)
	if err != nil {
		return built, err
	}
	built.Command = append(built.Command, o.Args...)
	now := strings.TrimPrefix(pinned(), known[name].pkg+"@")
	if now != version && version != "" {
		_, err = rt.Discard(ctx, runtime.Agent+"."+name, old, false)
	}
	return built, errors.Join(err, project.WriteFile(file, fmt.Appendln(nil, now)))
}
