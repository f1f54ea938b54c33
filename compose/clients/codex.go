package clients

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/project"
	"speedwave/hub/text"
)

const providerKey, providersKey = "model_provider", "model_providers"

// CodexArgs returns the arguments that take Codex to a proxy, as it heeds no OPENAI_BASE_URL. With useKey it sends
// OPENAI_API_KEY, and else its own login. To a provider that is not built in it speaks neither WebSocket nor zstd.
func CodexArgs(proxyURL string, useKey bool) []string {
	auth := map[bool]string{true: `env_key = "OPENAI_API_KEY"`, false: "requires_openai_auth = true"}[useKey]
	provider := fmt.Sprintf(`{ name = "Speedwave", base_url = %q, %s }`, proxyURL+"/v1", auth)
	return []string{"-c", `model_provider = "speedwave"`, "-c", "model_providers.speedwave = " + provider}
}

func codexFile(m Machine, name string) string {
	return filepath.Join(cmp.Or(m.Getenv("CODEX_HOME"), filepath.Join(m.Home, ".codex")), name)
}

// codexProxy returns the address of the proxy that the user's file has Codex use, or "". Its error names a setting that
// would override the proxy, or whose key and prompts the proxy would send elsewhere. A folder's file has no say.
func (e *editor) codexProxy(conn Connection, profile string) (address string, err error) {
	user := codexFile(e.Machine, "config.toml")
	managed, _ := filepath.Glob(filepath.Join(filepath.Dir(e.Managed), "codex", "*.toml"))
	for _, path := range append(managed, codexFile(e.Machine, profile+".config.toml"), user) {
		var provider, gateway string
		d, openErr := e.open(path)
		if openErr != nil {
			return "", openErr
		}
		err = cmp.Or(err, d.get(&provider, providerKey), d.get(&gateway, "openai_base_url"))
		err = cmp.Or(err, conn.checkOpenAI(path, gateway))
		if provider == serverName && path == user {
			err = cmp.Or(err, d.get(&address, providersKey, serverName, "base_url"))
		} else if provider != "" && (provider != "openai" || slices.Contains(managed, path)) {
			err = cmp.Or(err, fmt.Errorf("%s sets model_provider, which the proxy must replace; remove that, "+
				"and give a provider other than OpenAI to `speedwave up %s --openai-url URL`", path, conn.Project))
		}
	}
	return strings.TrimSuffix(address, "/v1"), err
}

// checkOpenAI is checkGateway for an address of OpenAI's formats.
func (conn Connection) checkOpenAI(source, gateway string) error {
	own := strings.TrimSuffix(cmp.Or(conn.OpenAIURL, project.DefaultOpenAIURL), "/v1")
	gateway = strings.TrimSuffix(strings.TrimRight(gateway, "/"), "/v1")
	if gateway == "" || gateway == own || proxyPath(gateway) != "" {
		return nil
	}
	return fmt.Errorf("%s names a gateway, whose key and prompts the proxy would send elsewhere; "+
		"give it to `speedwave up %s --openai-url URL`, or remove that setting", source, conn.Project)
}

// checkCodex returns why a plain `codex` would not use the project's proxy.
func (e *editor) checkCodex(conn Connection) error {
	address, err := e.codexProxy(conn, "")
	if err == nil && (address == "" || address != conn.ProxyURL) {
		err = fmt.Errorf("a plain `codex` does not use the proxy of %s, so it sends files and prompts unmasked; run "+
			"`speedwave run -p %[1]s -- codex`, or connect it to this project for all your work", conn.Project)
	} else if err == nil && (route{e.shellLayer()}).exception() != "" {
		err = errors.New("NO_PROXY lacks 127.0.0.1, so your web proxy would get Codex's requests unmasked; add it there")
	}
	return err
}

// pointCodex gives the user's file the proxy, unless that is declined. Its lines go first, outside any table.
func (e *editor) pointCodex(d *document, conn Connection) error {
	address, err := e.codexProxy(conn, "")
	if !conn.Proxy {
		return e.leaveCodex(d, conn, true)
	} else if err == nil && address != conn.ProxyURL {
		d.did("made the proxy the model provider")
		err = cmp.Or(e.keepUncommitted(d.path, false), d.remove(providerKey), d.remove(providersKey, serverName))
		err = cmp.Or(err, d.accept(append(codexLines(conn, newline(d.text)), d.text...), nil))
	}
	return orDecline(cmp.Or(err, e.checkCodex(conn)))
}

// leaveCodex takes the project's proxy out of the user's file, and with whichever also another project's.
func (e *editor) leaveCodex(d *document, conn Connection, whichever bool) error {
	if address, _ := e.codexProxy(conn, ""); address == "" || !whichever && !conn.IsProxy(address) {
		return nil
	}
	d.did("removed the proxy")
	return cmp.Or(d.remove(providerKey), d.remove(providersKey, serverName))
}

func codexLines(conn Connection, end string) []byte {
	args := CodexArgs(conn.ProxyURL, false)
	return []byte(args[1] + end + args[3] + end)
}

var (
	namesCodex = text.Pattern(`(^|[ ;&|]|bin/|@openai/)codex($|[ @;])`)
	pastProxy  = text.Pattern(`^--(oss|local-provider|cloud|remote)\b|^(cloud|agents|queue)$|^\S*model_prov.*=`)
)

// openAI adds what takes Codex to the proxy, and any other program if the project has an address for OpenAI's formats.
func (l *Launch) openAI(e *editor, conn Connection) (err error) {
	program := filepath.Base(l.Args[0])
	if program == Codex || conn.OpenAIURL != "" {
		l.Env["OPENAI_BASE_URL"] = conn.ProxyURL + "/v1"
		err = conn.checkOpenAI("OPENAI_BASE_URL", e.Getenv("OPENAI_BASE_URL"))
	}
	if program == "claude" || !namesCodex().MatchString(program+" "+strings.Join(l.Args[1:], " ")) {
		return err
	} else if at := slices.IndexFunc(l.Args, pastProxy().MatchString); at >= 0 {
		return fmt.Errorf("with %s, Codex goes past the proxy and nothing is masked; leave that out", l.Args[at])
	} else if program != Codex {
		return cmp.Or(err, e.checkCodex(conn))
	}
	short, _ := option(l.Args, "-p")
	long, _ := option(l.Args, "--profile")
	_, inTheWay := e.codexProxy(conn, cmp.Or(long, short))
	login, _ := readFile(codexFile(e.Machine, "auth.json"))
	added := CodexArgs(conn.ProxyURL, login == nil && e.Getenv("OPENAI_API_KEY") != "")
	l.Args = slices.Concat(l.Args[:1], added, l.Args[1:])
	return cmp.Or(err, inTheWay)
}
