package program

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/docker"
	"speedwave/compose/plan"
	"speedwave/compose/project"
	"speedwave/compose/route"
)

// DefaultBaseImage is what an npm package is installed on unless the worker names another image.
const DefaultBaseImage = "node:24-slim"

const npmPrefix = "/opt/server"

func npmInstall(prefix, spec string) []string {
	return []string{"npm", "install", "--prefix", prefix, "--save-exact", "--omit=dev", "--no-audit", "--no-fund", "--", spec}
}

// LocatePackage tells a package from a registry, which it returns as it is, from
// one in a file, for which it returns the absolute path and an id of its contents.
func LocatePackage(spec string) (located, contents string, err error) {
	spec = strings.TrimSpace(spec)
	file := strings.TrimPrefix(spec, "file:")
	packed := !strings.Contains(spec, "://") && (strings.HasSuffix(spec, ".tgz") || strings.HasSuffix(spec, ".tar.gz"))
	if !packed && file == spec && !strings.HasPrefix(spec, ".") && !filepath.IsAbs(spec) {
		return spec, "", nil
	}
	if file, err = project.Abs(file); err != nil {
		return "", "", err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", "", fmt.Errorf("npx: %w; a package of your own is given as the file that `npm pack` writes", err)
	}
	sum := sha256.Sum256(data)
	return file, fmt.Sprintf("%x", sum[:6]), nil
}

func (m Maker) prepareNPM(ctx context.Context, name string, w project.Worker) (plan.Program, error) {
	if w.Bin == "" {
		return plan.Program{}, fmt.Errorf("its version is not pinned; run `speedwave worker set %s -p %s --npx %s`", name, m.Project.Name, w.NPX)
	}
	install := func() error {
		_, err := m.install(ctx, name, w, false)
		return err
	}
	command := func(prefix string) []string {
		return slices.Concat([]string{path.Join(prefix, "node_modules", ".bin", w.Bin)}, w.Command)
	}
	if m.Engine != nil {
		return m.fromImage(ctx, m.tag(name, w), command(npmPrefix), install)
	}
	program := plan.Program{Command: command(m.folder(name, w))}
	if exists(m.folder(name, w)) {
		return program, nil
	}
	return program, install()
}

// Pin installs a worker's npm package as it was asked for, and returns the worker with the exact version and its program.
func (m Maker) Pin(ctx context.Context, name string, w project.Worker) (project.Worker, error) {
	return m.install(ctx, name, w, true)
}

func (m Maker) install(ctx context.Context, name string, w project.Worker, pin bool) (project.Worker, error) {
	if _, contents, err := LocatePackage(w.NPX); err != nil {
		return w, err
	} else if contents != w.Build {
		return w, fmt.Errorf("%s has changed since it was added; to take the changes, run `speedwave worker set %s --npx %[1]s`", w.NPX, name)
	}
	m.Step("Installing %s", w.NPX)
	settle := func(read func(file string) ([]byte, error)) (err error) {
		if pin {
			w.NPX, w.Bin, err = installed(w.NPX, read)
		}
		return err
	}
	if m.Engine == nil {
		err := m.stage(name, func(dir string) (project.Worker, string, error) {
			args := npmInstall(dir, w.NPX)
			if output, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
				return w, "", fmt.Errorf("npm install %s: %w\n%s", w.NPX, err, output)
			}
			err := settle(func(file string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, file)) })
			return w, "", err
		})
		return w, err
	}

	asked := m.tag(name, w)
	if err := m.buildNPM(ctx, asked, w); err != nil {
		return w, fmt.Errorf("installing %s: %w", w.NPX, err)
	}
	err := settle(func(file string) ([]byte, error) { return m.Engine.ReadFile(ctx, asked, path.Join(npmPrefix, file)) })
	if err == nil && m.tag(name, w) == asked {
		return w, nil
	}
	defer m.Engine.Untag(ctx, asked)
	if err != nil {
		return w, err
	}
	return w, m.Engine.Tag(ctx, asked, m.tag(name, w))
}

func (m Maker) buildNPM(ctx context.Context, tag string, w project.Worker) error {
	base := cmp.Or(w.BaseImage, DefaultBaseImage)
	if strings.ContainsAny(base, " \t\r\n") {
		return fmt.Errorf("%q is not the name of an image", base)
	}
	spec, copying, files := w.NPX, "", map[string][]byte{}
	if filepath.IsAbs(spec) {
		packed, err := os.ReadFile(spec)
		if err != nil {
			return err
		}
		spec, copying, files["package.tgz"] = "/opt/package.tgz", "COPY package.tgz /opt/\n", packed
	}
	// The JSON form of RUN involves no shell.
	run, err := json.Marshal(npmInstall(npmPrefix, spec))
	if err != nil {
		return err
	}
	files["Dockerfile"] = fmt.Appendf(nil, "FROM %s\nUSER 0\nARG npm_config_registry\n%sRUN %s\n", base, copying, run)
	options := docker.BuildOptions{Args: passedArgs()}
	if registry := cmp.Or(os.Getenv("npm_config_registry"), os.Getenv("NPM_CONFIG_REGISTRY")); registry != "" {
		u, err := url.Parse(registry)
		options.Args["npm_config_registry"], options.OnHostNetwork = &registry, err == nil && route.IsLoopback(u.Hostname())
	}
	return m.Engine.Build(ctx, tag, options, func(out io.Writer) error {
		archive := tar.NewWriter(out)
		for name, data := range files {
			if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
				return err
			}
			if _, err := archive.Write(data); err != nil {
				return err
			}
		}
		return archive.Close()
	})
}

type packageFile struct {
	Version      string
	Dependencies map[string]string
	// Bin is one path, or paths by name.
	Bin json.RawMessage
}

// installed tells which version npm chose for a spec, and which of its programs npx would run.
func installed(spec string, read func(file string) ([]byte, error)) (pinned, bin string, err error) {
	load := func(file string) (contents packageFile, err error) {
		data, err := read(file)
		if err == nil {
			err = json.Unmarshal(data, &contents)
		}
		return contents, err
	}
	root, err := load("package.json")
	if err != nil || len(root.Dependencies) != 1 {
		return "", "", errors.Join(fmt.Errorf("npm did not install %s as one package", spec), err)
	}
	name := slices.Collect(maps.Keys(root.Dependencies))[0]
	contents, err := load(path.Join("node_modules", name, "package.json"))
	if err != nil {
		return "", "", err
	}
	pinned = spec // a URL or a file names its version itself
	if root.Dependencies[name] == contents.Version {
		pinned = name + "@" + contents.Version
	}

	var named map[string]string
	if json.Unmarshal(contents.Bin, &named) != nil && len(contents.Bin) > 0 || named[path.Base(name)] != "" {
		return pinned, path.Base(name), nil
	}
	if len(slices.Compact(slices.Sorted(maps.Values(named)))) != 1 {
		return "", "", fmt.Errorf("%s has %d programs and none of its own name, so there is nothing that npx would run", name, len(named))
	}
	return pinned, slices.Min(slices.Collect(maps.Keys(named))), nil
}
