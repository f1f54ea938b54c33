package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"speedwave/compose"
	"speedwave/compose/program"
	"speedwave/compose/project"
	"speedwave/workers/plugin"
)

var sourceFlags = []string{"type", "url", "npx", "image", "plugin"}

// workerFlags are those that `worker add` and `worker set` share.
func workerFlags() []cli.Flag {
	text := func(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }
	many := func(name, usage string) cli.Flag {
		return &cli.StringSliceFlag{Name: name, Usage: usage, KeepSpace: true}
	}
	return []cli.Flag{
		projectFlag(),
		text("type", "source: the built-in `TYPE`, under another name"),
		text("url", "source: the `URL` of a remote server"),
		text("npx", "source: an npm `PACKAGE`, installed now and pinned"),
		text("image", "source: the image `REF` of a server"),
		text("plugin", "source: the `FOLDER` of a plugin"),
		many("set", "a setting as `KEY=VALUE`; a variable for a program, a header for a URL"),
		many("secret-file", "a secret as `NAME=PATH`, with - for stdin; a variable for a program, a header for a URL"),
		many("secret-env", "a secret as `NAME=VARIABLE`"),
		many("allow-host", "let it reach `HOST`, HOST:PORT, *.DOMAIN, or * for all public hosts"),
		many("mount", "lend it the folder `PATH`, read-only unless :rw follows"),
		switchFlag("read-only", "deny its WRITE and DELETE tools; --read-only=false allows them again"),
		switchFlag("oauth", "the remote server wants an OAuth login, with speedwave worker login; --oauth=false forgets it"),
		&cli.IntFlag{Name: "port", Usage: "the port `N` on which the program serves HTTP", DefaultText: "it speaks stdio"},
		text("path", "the `PATH` at which it does, if not /mcp"),
		text("base-image", "the image `REF` to install an npm package on, if not "+program.DefaultBaseImage),
		text("memory", "the container's memory limit `SIZE`, if not 512m"),
		runtimeFlag("the `RUNTIME`, docker or local, of a project that is not running"),
		switchFlag("no-check", "save it without trying it"),
		switchFlag("yes", "agree to what a plugin asks for", "y"),
	}
}

func (c *call) saveWorker(isNew bool) error {
	request, err := c.workerRequest()
	if err != nil {
		return err
	}
	isChange := func(flag string) bool {
		return !slices.Contains([]string{"p", "project", "no-check", "y", "yes"}, flag)
	}
	if !isNew && c.program == nil && !slices.ContainsFunc(c.flags.LocalFlagNames(), isChange) {
		return c.usage("name what to change, such as --set KEY=VALUE")
	}
	stack, err := c.namedStack(c.projectName(), isNew)
	if err != nil {
		return err
	}
	if isNew {
		err = c.addWorker(stack, request)
	} else if err = stack.SetWorker(c.ctx, request); err == nil {
		c.printf("Changed %s in project %s", request.Name, stack.Project.Name)
	}
	if err != nil {
		return err
	}
	if _, err := stack.Hub(c.ctx); err != nil {
		c.notef("Start it with `speedwave up %s`.", stack.Project.Name)
	}
	return nil
}

func (c *call) workerRequest() (request compose.WorkerRequest, err error) {
	flags := c.flags
	request = compose.WorkerRequest{
		Name: c.arg(0), Unset: flags.StringSlice("unset"), NoCheck: flags.Bool("no-check"), Review: c.reviewPlugin,
		MoveSecrets: flags.Bool("move-secrets"),
		Worker: project.Worker{
			Type: flags.String("type"), URL: flags.String("url"), NPX: flags.String("npx"), Image: flags.String("image"), Plugin: flags.String("plugin"),
			Command: c.program, Port: flags.Int("port"), Path: flags.String("path"), BaseImage: flags.String("base-image"),
			AllowHosts: flags.StringSlice("allow-host"), Mounts: flags.StringSlice("mount"), Limits: plugin.Limits{Memory: flags.String("memory")},
		},
	}
	if err := project.CheckName("worker", request.Name); err != nil {
		return request, err
	}
	var sources []string
	for _, name := range sourceFlags {
		if flags.IsSet(name) {
			sources = append(sources, "--"+name)
		}
	}
	if len(sources) > 1 {
		return request, c.usage("a worker has one source, not %s", strings.Join(sources, " and "))
	}
	if c.program != nil && len(c.program) == 0 {
		return request, c.usage("no command follows --")
	}
	if flags.IsSet("port") && request.Worker.Port == 0 {
		return request, c.usage("--port is the one on which the program listens, so it cannot be 0; for stdio, the worker has no port in speedwave.yml")
	}
	if flags.IsSet("read-only") {
		request.ReadOnly = new(flags.Bool("read-only"))
	}
	if flags.IsSet("oauth") {
		request.OAuth = new(flags.Bool("oauth"))
	}
	if c.interactive() {
		request.Ask = c.askFor
	}
	if request.Runtime, err = c.runtime(); err != nil {
		return request, err
	}
	request.Worker.Settings, request.Secrets = map[string]string{}, map[string]string{}
	return request, cmp.Or(
		c.readPairs("set", request.Worker.Settings, func(value string) (string, error) { return value, nil }),
		c.readPairs("secret-file", request.Secrets, c.secretFromFile),
		c.readPairs("secret-env", request.Secrets, secretFromEnv),
	)
}

// readPairs reads a flag's NAME=VALUE pairs. Its errors never quote a value, which may be a secret typed in the wrong place.
func (c *call) readPairs(flag string, into map[string]string, resolve func(string) (string, error)) error {
	for _, pair := range c.flags.StringSlice(flag) {
		name, value, found := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !found || name == "" {
			return c.usage("--%s takes a name, = and a value", flag)
		}
		if _, repeated := into[name]; repeated {
			return c.usage("%s is given twice", name)
		}
		var err error
		if into[name], err = resolve(value); err != nil {
			return fmt.Errorf("--%s %s: %w", flag, name, err)
		}
	}
	return nil
}

func (c *call) secretFromFile(path string) (string, error) {
	if path == "-" {
		return project.ReadSecret(c.in)
	}
	path, err := project.Abs(path)
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w; after = comes the path of a file that holds the secret", errors.Unwrap(err))
	}
	defer file.Close()
	return project.ReadSecret(file)
}

func secretFromEnv(variable string) (string, error) {
	value, set := os.LookupEnv(strings.TrimSpace(variable))
	if !set {
		return "", errors.New("that environment variable is not set; give its name without $, and export it")
	}
	return project.ReadSecret(strings.NewReader(value))
}

// reviewPlugin shows what a plugin asks for. Without a terminal, running the command is the consent.
func (c *call) reviewPlugin(manifest *plugin.Manifest) error {
	var settings, secrets []string
	for _, setting := range manifest.Settings {
		settings = append(settings, setting.Name)
	}
	for _, secret := range manifest.Secrets {
		secrets = append(secrets, secret.Name)
	}
	list := func(items []string) string { return cmp.Or(strings.Join(items, ", "), "none") }
	c.notef("Plugin %s: %s", manifest.Name, manifest.Description)
	c.notef("  program:  %s", cmp.Or(manifest.Image, map[bool]string{true: "built from its Dockerfile", false: "built from Go source"}[manifest.Dockerfile]))
	c.notef("  hosts:    %s\n  secrets:  %s\n  settings: %s", list(manifest.AllowHosts), list(secrets), list(settings))
	if limits := manifest.Limits; limits != (plugin.Limits{}) {
		c.notef("  limits:   %s", limits)
	}
	if !c.interactive() {
		return nil
	}
	return c.confirm("Allow this?")
}
