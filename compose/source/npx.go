package source

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"speedwave/compose/internal/secret"
	"speedwave/compose/project"
	"speedwave/hub/text"
	"speedwave/workers/kit"
)

const defaultBaseImage = "node:24-slim"

var npxKind = kind{
	field: "npx",
	flags: []Flag{
		{Name: "npx", Usage: "source: an npm `PACKAGE`, installed now and pinned"},
		{Name: "base-image", Usage: "the image `REF` to install an npm package on, if not " + defaultBaseImage},
	},
	grants: containedGrants,
	empty:  func([]kit.Definition) Source { return &npx{} },
}

// npx is an npm package, from a registry or in a file.
type npx struct {
	Package string `yaml:"npx"`
	// Contents identifies a package in a file, as it was when it was added.
	Contents string `yaml:"build,omitempty"`
	// Bin is the package's program. It is written when the version is pinned.
	Bin       string `yaml:"bin,omitempty"`
	BaseImage string `yaml:"base_image,omitempty"`
	program   `yaml:",inline"`

	// mayPin is set during a command that saves the entry afterwards.
	mayPin bool
	// onto is [Build.Onto].
	onto string
}

func (n *npx) origin() string { return "npx " + n.Package }

func (n *npx) take(d *draft) (err error) {
	if n.mayPin = true; d.Fields["npx"] != "" {
		if secret.HasLogin(n.Package) {
			return errors.New("npx: its URL holds a password, which would stand in speedwave.yml; fetch the package with `npm pack`, and give that file")
		}
		n.Bin = ""
		n.Package, n.Contents, err = locatePackage(n.Package)
	}
	return cmp.Or(err, n.program.take(d))
}

func (n *npx) relocate(r relocation) {
	n.Package = r.text(n.Package)
	n.program.relocate(r)
}

func (n *npx) check(w *Worker) error {
	n.Package, n.BaseImage = strings.TrimSpace(n.Package), strings.TrimSpace(n.BaseImage)
	return n.program.check(w)
}

func (n *npx) build(name string) *Build {
	b := &Build{
		// The second part of an ID is a plugin's.
		ID: buildID(n.onto, "", n.Contents, n.Package, n.BaseImage), Doing: "Installing " + n.Package,
		Onto: n.onto, Interpreter: "/usr/local/bin/node",
		Base: cmp.Or(n.BaseImage, defaultBaseImage), Registry: "npm_config_registry",
		Marks:   []string{"package.json", "package-lock.json", "node_modules/.package-lock.json"},
		Program: path.Join("node_modules", ".bin", n.Bin), Args: n.Command,
	}
	spec := n.Package
	if filepath.IsAbs(spec) {
		b.Upload, spec = spec, Upload
	}
	b.Run = []string{"npm", "install", "--prefix", Folder, "--save-exact", "--omit=dev", "--no-audit", "--no-fund", "--", spec}
	b.Verify = func(project string) error {
		again := fmt.Sprintf("`speedwave worker set %s -p %s --npx %s`", name, project, n.Package)
		switch _, contents, err := locatePackage(n.Package); {
		case n.Bin == "" && !n.mayPin:
			return errors.New("its version is not pinned; run " + again)
		case err == nil && contents != n.Contents:
			return fmt.Errorf("%s has changed since it was added; to take the changes, run %s", n.Package, again)
		default:
			return err
		}
	}
	if n.Bin == "" {
		b.Pin = func(read func(file string) ([]byte, error)) (_ *Build, err error) {
			n.Package, n.Bin, err = installed(n.Package, read)
			return n.build(name), err
		}
	}
	return b
}

// PackageBuild returns the build of an npm package that is no worker's. Without bin it is not pinned yet, and pinned
// returns its exact version once it has been built.
func PackageBuild(spec, bin, base, onto string) (b *Build, pinned func() string) {
	n := &npx{Package: spec, Bin: bin, BaseImage: base, mayPin: true, onto: onto}
	return n.build(""), func() string { return n.Package }
}

// MaxPackage is the limit for a package in a file.
const MaxPackage = 256 << 20

// locatePackage returns a package from a registry as it is, and for one in a file the absolute path and an id of its
// contents.
func locatePackage(spec string) (located, contents string, err error) {
	spec = strings.TrimSpace(spec)
	file := strings.TrimPrefix(spec, "file:")
	packed := !strings.Contains(spec, "://") && (strings.HasSuffix(spec, ".tgz") || strings.HasSuffix(spec, ".tar.gz"))
	if !packed && file == spec && !strings.HasPrefix(spec, ".") && !filepath.IsAbs(spec) {
		return spec, "", nil
	}
	if file, err = project.Abs(file); err != nil {
		return "", "", err
	}
	data, err := text.ReadBytes(file, MaxPackage)
	if err != nil {
		return "", "", fmt.Errorf("npx: %w; a package of your own is given as the file that `npm pack` writes", err)
	}
	return file, fmt.Sprintf("%.6x", sha256.Sum256(data)), nil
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
