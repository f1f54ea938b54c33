package project

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"speedwave/compose/internal/yamlfile"
	"speedwave/hub/text"
)

// A project may live in a repository. Its files there are a stranger's input, so what runs is a trusted copy of them in
// Speedwave's home. Trusting copies them in, and Speedwave's own edits are copied out.
const (
	// FileName is that of a config, and SharedDir the folder beside it in a repository.
	FileName  = "speedwave.yml"
	SharedDir = ".speedwave"

	trustVersion = 1
	maxShared    = 1000
)

// sharedKinds are the folders that a repository shares, with the ending of their files.
var sharedKinds = map[string]string{"pins": ".json", "scripts": ".js"}

// trust is what is known of the file that was trusted, beside its copy.
type trust struct {
	Version int    `json:"version"`
	File    string `json:"file"`
	lineage
	// Paths say where each path in it led.
	Paths map[string]string `json:"paths,omitempty"`
}

func (p Project) trustFile() string { return p.Path("trust.json") }

func (p Project) trust() (trust, error) {
	stored, err := readOptional[trust](p.trustFile())
	if err != nil {
		return stored, fmt.Errorf("%w; delete it, and run `speedwave trust --take-over` in the project's repository", err)
	} else if stored.Version > trustVersion {
		return stored, newerError(p.trustFile())
	}
	return stored, nil
}

// ownSource is [Project.Source] whatever the working folder.
func (p Project) ownSource() string {
	if own := p.Path(FileName); Present(own) {
		target := Resolved(own)
		if top := Checkout(filepath.Dir(target)); top != "" && !Within(target, Resolved(string(p.Home))) {
			return target
		}
		return ""
	}
	stored, _ := p.trust() // Offer reports the error
	return stored.File
}

// Source returns the project's config if that lies in a repository, and so needs trust. Otherwise it returns "".
func (p Project) Source() string { return cmp.Or(p.Found, p.ownSource()) }

// runningFile is the config that counts.
func (p Project) runningFile() string {
	if p.ownSource() != "" {
		return p.Path("trusted.yml")
	}
	return p.Path(FileName)
}

// Find returns the project that the nearest config at or above dir names, which has no Name if there is none.
func (h Home) Find(dir string) (Project, error) {
	for dir = Nearest(Resolved(dir), FileName); dir != ""; dir = Nearest(filepath.Dir(dir), FileName) {
		file := Resolved(filepath.Join(dir, FileName))
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !Within(file, Resolved(string(h))) {
			name, err := nameIn(file)
			if err != nil {
				return Project{}, fmt.Errorf("%s: %s; correct the file, or name a project with -p", file, err.Error())
			} else if name != "" {
				return Project{Home: h, Name: name, Found: file}, nil
			}
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return Project{}, nil
}

func nameIn(file string) (name string, _ error) {
	data, err := text.ReadFile(file, maxConfig)
	document, parseErr := yamlfile.Parse(data)
	if err != nil || document == nil {
		return "", cmp.Or(err, parseErr)
	}
	if value := yamlfile.Lookup(document.Content[0], "project"); value != nil {
		name = projectName(value.Value)
		err = CheckName("project", name)
	}
	return name, err
}

func projectName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// Files are a project's config, pins and saved scripts, by their paths from the config's folder in a repository.
type Files map[string][]byte

// Differing returns the names of the files that are not the same in both. Line ends, which git may convert, do not count.
func (f Files) Differing(other Files) (names []string) {
	for name := range maps.Keys(f.with(other)) {
		if a, b := f[name], other[name]; (a == nil) != (b == nil) || !bytes.Equal(a, b) && f.Text(name) != other.Text(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Text returns a file as it is compared and shown.
func (f Files) Text(name string) string { return text.UnixLines(string(text.Decode(f[name]))) }

func (f Files) with(other Files) Files {
	both := Files{}
	maps.Copy(both, f)
	maps.Copy(both, other)
	return both
}

// readFiles reads a config and, if that names its project, the shared files in the folder below beside it.
// only names the kinds that are wanted. It follows no link out of the config's folder, and waits for no pipe.
func readFiles(config, below string, shares func(config []byte) bool, only ...string) (Files, error) {
	root, err := os.OpenRoot(filepath.Dir(config))
	if errors.Is(err, fs.ErrNotExist) {
		return Files{}, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	files, room := Files{}, text.MaxFile
	read := func(name, path string, limit int) error {
		file, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			defer file.Close()
			files[name], err = text.ReadAll(file, min(limit, room))
		}
		if room -= len(files[name]); err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return fmt.Errorf("%s: %w", filepath.Join(root.Name(), path), err)
	}
	if err := read(FileName, filepath.Base(config), maxConfig); err != nil || !shares(files[FileName]) {
		return files, err
	}
	for kind, ending := range sharedKinds {
		paths, _ := fs.Glob(root.FS(), path.Join(below, kind, "[^.]*"+ending)) // the pattern is ours
		if only != nil && !slices.Contains(only, kind) {
			continue
		} else if len(paths) > maxShared {
			return nil, fmt.Errorf("%s has more than %d files", filepath.Join(root.Name(), below, kind), maxShared)
		}
		for _, found := range paths {
			if err := read(path.Join(SharedDir, kind, path.Base(found)), found, room); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func namesProject(data []byte) bool {
	document, _ := yamlfile.Parse(text.Decode(data))
	return document != nil && yamlfile.Lookup(document.Content[0], "project") != nil
}

// Trusted returns the files that count, of a project that has a [Project.Source].
func (p Project) Trusted() (Files, error) {
	if p.ownSource() == "" {
		return Files{}, nil
	}
	return readFiles(p.runningFile(), "", namesProject)
}

// An Offer is what a project's [Project.Source] holds now, beside what was trusted.
type Offer struct {
	File     string
	Was, Now Files
	Config   Config
	// WasFile is the file that was trusted, and WasPaths say where its paths led.
	WasFile  string
	WasPaths map[string]string

	// Foreign says that the name belongs to another project. Alike says that only the folder differs from that one's.
	Foreign, Alike bool
}

// Offer reads the project's source. It returns nil if there is none.
func (p Project) Offer() (*Offer, error) {
	stored, err := p.trust()
	if err != nil || p.Source() == "" {
		return nil, err
	}
	o := &Offer{File: p.Source(), WasFile: stored.File, WasPaths: stored.Paths}
	if o.Now, err = readFiles(o.File, SharedDir, namesProject); err != nil {
		return nil, err
	} else if o.Now[FileName] == nil {
		return nil, fmt.Errorf("%s, from which project %s comes, is gone; if its folder has moved, run `speedwave up` there, "+
			"or else put the project into another with `speedwave init %[2]s`", o.File, p.Name)
	}
	if o.Was, err = readFiles(p.runningFile(), "", func([]byte) bool { return namesProject(o.Now[FileName]) }); err != nil {
		return nil, err
	}
	if o.Config, err = p.readConfig(o.Now[FileName], o.File); err != nil {
		return nil, p.ConfigError(err)
	}
	own, now := p.ownSource(), lineageOf(o.File)
	switch {
	case own == "": // also without a config, there may be credentials and a key under the name
		o.Foreign = p.Exists() || Present(p.TokensDir("")) || Present(p.keysDir())
	case own == o.File:
		o.Foreign = !Present(p.Path(FileName)) && stored.Remote != "" && stored.Remote != now.Remote
	case !now.isKin(stored.lineage) && (!Present(own) || !now.isKin(lineageOf(own))):
		o.Foreign, o.Alike = true, stored.Remote+now.Remote == "" && o.Was.Differing(o.Now) == nil
	}
	return o, nil
}

// Trust makes an offer the trusted copy. paths say where the paths in its config lead.
func (p Project) Trust(o *Offer, paths map[string]string) (err error) {
	for _, name := range o.Was.Differing(o.Now) {
		if target := p.Path(strings.TrimPrefix(name, SharedDir)); name == FileName {
			continue
		} else if o.Now[name] == nil {
			err = errors.Join(err, removeAll(target))
		} else {
			err = errors.Join(err, WriteFile(target, o.Now[name]))
		}
	}
	if err != nil {
		return err
	} else if err := errors.Join(WriteFile(p.Path("trusted.yml"), o.Now[FileName]), p.Settle(o.File, paths)); err != nil {
		return err
	}
	if own := p.Path(FileName); Present(own) && Resolved(own) != o.File {
		err = os.Rename(own, p.Path("replaced.yml"))
	}
	return cmp.Or(err, p.Create())
}

// Settle records the file that the trusted copy stands for, and where its paths lead.
func (p Project) Settle(file string, paths map[string]string) error {
	return writeJSON(p.trustFile(), trust{Version: trustVersion, File: file, lineage: lineageOf(file), Paths: paths})
}

// Publish writes to the repository what has changed in the trusted copy since it was before.
func (p Project) Publish(before Files) error {
	after, err := p.Trusted()
	changed := before.Differing(after)
	if err != nil || changed == nil || after[FileName] == nil {
		return err
	}
	there, err := readFiles(p.Source(), SharedDir, func([]byte) bool { return namesProject(after[FileName]) })
	if err != nil {
		return err
	}
	edited, lacking := before.Differing(there), after.Differing(there)
	for _, name := range slices.DeleteFunc(changed, func(name string) bool { return !slices.Contains(lacking, name) }) {
		if slices.Contains(edited, name) {
			err = errors.Join(err, fmt.Errorf("%s was edited meanwhile, and stays as it was saved; "+
				"run `speedwave trust`, and then this command again", filepath.Join(filepath.Dir(p.Source()), name)))
		} else {
			err = errors.Join(err, p.Share(name, after[name]))
		}
	}
	return err
}

// Share replaces a file in the repository, or for nil deletes it. It follows no link out of the config's folder.
func (p Project) Share(name string, data []byte) error {
	root, err := os.OpenRoot(filepath.Dir(p.Source()))
	if err != nil {
		return err
	}
	defer root.Close()
	if name == FileName {
		name = filepath.Base(p.Source())
	}
	if data == nil {
		return root.Remove(name)
	}
	mode, draft := fs.FileMode(0o644), path.Join(path.Dir(name), "."+rand.Text())
	if old, err := root.Stat(name); err == nil {
		mode = old.Mode().Perm()
	}
	defer func() { _ = root.Remove(draft) }()
	if err := cmp.Or(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(draft, data, mode)); err != nil {
		return err
	}
	return root.Rename(draft, name)
}

// Extend records where new paths lead. Those that were known must still lead where they did.
func (p Project) Extend(paths map[string]string) error {
	stored, err := p.trust()
	if err != nil {
		return err
	}
	for path := range paths {
		paths[path] = cmp.Or(stored.Paths[path], paths[path])
	}
	return p.Settle(stored.File, paths)
}

// Adopt writes a config, with the project's pins and saved scripts, to its source. It returns what it wrote.
func (p Project) Adopt(config []byte) (Files, error) {
	files, err := readFiles(p.Path("none"), "", func([]byte) bool { return true })
	if err != nil {
		return nil, err
	}
	files[FileName] = config
	for name, data := range files {
		err = errors.Join(err, p.Share(name, data))
	}
	return files, err
}
