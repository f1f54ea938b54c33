package clients

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/mattn/go-shellwords"

	"speedwave/compose/internal/secret"
	"speedwave/compose/project"
	"speedwave/compose/source"
	"speedwave/hub/policy"
)

// An Import is a client's MCP server as the worker that it would become.
type Import struct {
	Server Server
	// Request holds a credential only in Secrets, so the rest is safe to show.
	source.Request
	// target names the worker and its project in a command.
	target string
	// Rules keep the tools from running that the server's clients deny or ask about.
	Rules []policy.Rule
	// Notes say how the worker differs from the server.
	Notes []string
	// Skip says why there is no worker, and is empty if there is one.
	Skip string
}

// PlanImports turns servers into workers that fit beside a config's own. It
// changes nothing. Relative paths are taken from dir.
func PlanImports(servers []Server, config source.Config, project, dir string) []Import {
	var plan []Import
	taken := map[string]bool{}
	for _, server := range servers {
		im := Import{Server: server, Skip: server.Skip}
		im.Fields, im.Grants.Settings, im.Secrets = map[string]string{}, map[string]string{}, map[string]string{}
		if server.Disabled {
			im.Skip = "it is disabled; name it with --only to import it"
		}
		// People set up the same server in each of their clients.
		if at := slices.IndexFunc(plan, func(other Import) bool { return other.Server.Name == server.Name && other.Name != "" }); at >= 0 {
			im.Skip = "the server of that name in " + plan[at].Server.File + " takes its place"
		}
		if im.Skip == "" {
			im.Name = workerName(server.Name, taken)
			taken[im.Name], im.target = true, im.Name+" -p "+project
			im.takeRules(servers)
			if _, exists := config.Workers[im.Name]; exists {
				im.Skip = "the project already has a worker called " + im.Name
			} else if err := im.convert(cmp.Or(server.Cwd, dir)); err != nil {
				im.Skip = err.Error()
			}
		}
		plan = append(plan, im)
	}
	return plan
}

// takeRules takes those of every server of its name, as the worker stands in for them all.
func (im *Import) takeRules(servers []Server) {
	for _, server := range servers {
		for _, rule := range server.Rules {
			rule.Worker = im.Name
			if server.Name == im.Server.Name && !slices.ContainsFunc(im.Rules, func(other policy.Rule) bool { return reflect.DeepEqual(rule, other) }) {
				im.Rules = append(im.Rules, rule)
			}
		}
	}
}

func workerName(server string, taken map[string]bool) string {
	words := strings.FieldsFunc(strings.ToLower(server), func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	if len(words) == 0 || unicode.IsDigit(rune(words[0][0])) {
		words = slices.Insert(words, 0, "server")
	}
	base := strings.Join(words, "-")
	base = strings.TrimRight(base[:min(len(base), 36)], "-") // leaves room for a number
	name := base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

func (im *Import) convert(dir string) (err error) {
	switch s := im.Server; s.Transport {
	case SSE:
		err = errors.New("it uses the retired SSE transport; add its streamable HTTP address, often /mcp, with `speedwave worker add --url`")
	case HTTP:
		err = im.fromURL(s.URL, s.Headers)
	default:
		err = im.fromCommand(dir)
	}
	if err != nil {
		return err
	}
	return im.Check()
}

func (im *Import) note(format string, args ...any) {
	im.Notes = append(im.Notes, fmt.Sprintf(format, args...))
}

func (im *Import) fromURL(address string, headers map[string]string) error {
	u, err := url.Parse(address)
	if err != nil {
		return errors.New("its url is not an address") // the parser's message would quote it
	}
	if u.User != nil {
		password, _ := u.User.Password()
		im.Secrets["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))
		u.User = nil
	}
	im.Fields["url"] = secret.Vault(im.Secrets).ConcealURL(u.String(), im.hidden()...)
	for name, value := range headers {
		if header := source.Header(name); !strings.EqualFold(header, name) {
			return fmt.Errorf("it sends a header called %s, and a secret of that name would be sent as %s", name, header)
		}
		im.place(name, value)
	}
	if len(im.Secrets) == 0 {
		im.note("if it needs a sign-in, import with --no-check and run `speedwave worker login %s`", im.target)
	}
	return nil
}

func (im *Import) fromCommand(dir string) error {
	s := im.Server
	command := slices.Concat([]string{s.Command}, s.Args)
	// Some clients take a whole command line in place of a program.
	if len(s.Args) == 0 && strings.Contains(s.Command, " ") && project.ExistingPath(dir, s.Command) == "" {
		parser := shellwords.NewParser()
		words, err := parser.Parse(s.Command)
		if err != nil || parser.Position >= 0 {
			return errors.New("its command is a line for a shell; put the program in command and the rest in args")
		}
		command = words
	}
	pkg, args, isNPX := npxPackage(command)
	if address, headers, ok := remoteProxy(pkg, args, s.Env); ok {
		im.note("Speedwave connects to it directly, without mcp-remote")
		return im.fromURL(address, headers)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		im.place(name, s.Env[name])
	}
	if isNPX {
		im.Fields["npx"], im.Command = pkg, secret.Vault(im.Secrets).ConcealArgs(args, im.hidden())
		im.grant(dir)
		return nil
	}
	if strings.Contains(command[0], "=") && secret.Is("", command[0]) {
		return errors.New("its command seems to hold a credential; move that to its env")
	}
	im.Command = slices.Concat(command[:1], secret.Vault(im.Secrets).ConcealArgs(command[1:], im.hidden()))
	im.Fields["dir"] = dir
	im.note("runs on the host, and is not isolated")
	return nil
}

// place makes a variable or a header a secret or a setting.
func (im *Import) place(name, value string) {
	holdsHidden := slices.ContainsFunc(im.hidden(), func(hidden string) bool { return strings.Contains(value, hidden) })
	if holdsHidden || secret.Is(name, value) {
		im.Secrets[name] = value
	} else {
		im.Grants.Settings[name] = value
	}
}

// hidden returns the secrets that the client's file refers to without holding them.
func (im *Import) hidden() []string {
	values := slices.Clone(im.Server.Passwords)
	for name, value := range im.Server.Hidden {
		if secret.Is(name, value) {
			values = append(values, value)
		}
	}
	return values
}

// npxPackage reads a command that only runs a package from the registry.
func npxPackage(command []string) (pkg string, args []string, ok bool) {
	if filepath.Base(command[0]) != "npx" {
		return "", nil, false
	}
	for i, arg := range command[1:] {
		if slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "--silent", "--"}, arg) {
			continue
		}
		// Runners such as tsx start a file of the user's, which an image lacks.
		name, _, _ := strings.Cut(arg, "@")
		if arg == "" || strings.ContainsAny(arg[:1], "-./~") || strings.Contains(arg, ":") || name == "tsx" || name == "ts-node" {
			break
		}
		return arg, command[i+2:], true
	}
	return "", nil, false
}

// remoteProxy reads `mcp-remote URL [--header NAME:VALUE]…`, which is how
// clients that know only stdio reach a remote server.
func remoteProxy(pkg string, args []string, env map[string]string) (address string, headers map[string]string, ok bool) {
	if name, _, _ := strings.Cut(pkg, "@"); name != "mcp-remote" || len(args)%2 != 1 || strings.HasSuffix(args[0], "/sse") {
		return "", nil, false
	}
	headers = map[string]string{}
	for pair := range slices.Chunk(args[1:], 2) {
		name, value, found := strings.Cut(pair[1], ":")
		if pair[0] != "--header" || !found {
			return "", nil, false
		}
		for variable, text := range env {
			value = strings.ReplaceAll(value, "${"+variable+"}", text)
		}
		headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return args[0], headers, true
}

// grant gives an isolated worker the hosts and folders that its config names.
func (im *Import) grant(dir string) {
	w := &im.Grants
	allow := func(value string) {
		if u, err := url.Parse(value); err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" {
			w.AllowHosts = append(w.AllowHosts, u.Host)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.Settings)) {
		allow(w.Settings[name])
		if filepath.IsAbs(w.Settings[name]) {
			im.note("%s names a path, which the worker sees only with --mount", name)
		}
	}
	for i, arg := range im.Command {
		allow(arg[strings.Index(arg, "=")+1:])
		// A bare word may be a subcommand that happens to match a file.
		path := project.ExistingPath(dir, arg)
		if path == "" || !strings.ContainsAny(arg, "/.") {
			continue
		}
		im.Command[i] = path
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			w.Mounts = append(w.Mounts, path)
		} else {
			im.note("it sees %s only if --mount gives it the folder", path)
		}
	}
	if len(w.Mounts) > 0 {
		im.note("its folders are read-only; to let it write, run `speedwave worker set %s --mount PATH:rw`", im.target)
	}
	if len(w.AllowHosts) == 0 {
		im.note("can reach no host; to allow one, run `speedwave worker set %s --allow-host HOST`", im.target)
	}
}
