package program

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"speedwave/compose/bundle"
	"speedwave/compose/docker"
	"speedwave/compose/plan"
	"speedwave/compose/project"
)

// Contents identifies what is in a plugin's folder, for [project.Worker.Build].
func Contents(dir string) (string, error) {
	digest := sha256.New()
	err := writeFolder(digest, dir)
	return fmt.Sprintf("%x", digest.Sum(nil)[:6]), err
}

// checkUnchanged keeps a lost build from being replaced by code that the user has not added.
func checkUnchanged(name string, w project.Worker) error {
	contents, err := Contents(w.Plugin)
	if err == nil && w.Build != "" && contents != w.Build {
		err = fmt.Errorf("it has to be built again, but %s has changed since it was added; to take the changes, run `speedwave worker set %s --plugin %[1]s`", w.Plugin, name)
	}
	return err
}

func (m Maker) prepareGo(ctx context.Context, name string, w project.Worker) (plan.Program, error) {
	goos, goarch := runtime.GOOS, runtime.GOARCH
	if m.Engine != nil {
		goos, goarch = "linux", m.Engine.Arch
	}
	folder := filepath.Join(m.folder(name, w), goos+"-"+goarch)
	program := plan.Program{Folder: folder, Command: slices.Concat([]string{filepath.Join(folder, name)}, w.Command)}
	if exists(folder) {
		return program, nil
	}
	if err := checkUnchanged(name, w); err != nil {
		return program, err
	}
	m.Step("Compiling %s", w.Plugin)
	return program, m.stage(name, func(dir string) (project.Worker, string, error) {
		return w, filepath.Base(folder), bundle.GoBuild(ctx, w.Plugin, w.Go, filepath.Join(dir, name), goos, goarch)
	})
}

func (m Maker) buildDockerfile(ctx context.Context, name string, w project.Worker) error {
	if err := checkUnchanged(name, w); err != nil {
		return err
	}
	m.Step("Building the image of %s", w.Plugin)
	return m.Engine.Build(ctx, m.tag(name, w), docker.BuildOptions{Args: passedArgs()}, func(out io.Writer) error { return writeFolder(out, w.Plugin) })
}

// passedArgs returns those of the named variables, and of the proxy's, that are set.
func passedArgs(names ...string) map[string]*string {
	args := map[string]*string{}
	for _, name := range append(names, "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy") {
		if value := os.Getenv(name); value != "" {
			args[name] = &value
		}
	}
	return args
}

// writeFolder writes a build's context: the folder without .git and what .dockerignore
// lists. It leaves out times and owners, so equal contents give equal bytes.
func writeFolder(w io.Writer, dir string) error {
	ignored, err := ignoredFiles(dir)
	if err != nil {
		return err
	}
	folder, archive := os.DirFS(dir), tar.NewWriter(w)
	err = fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if skip, err := ignored.MatchesOrParentMatches(path); err != nil || (skip && path != "Dockerfile") {
			if err == nil && entry.IsDir() && !ignored.Exclusions() {
				return fs.SkipDir
			}
			return err
		}
		return writeEntry(archive, folder, path, entry)
	})
	if err != nil {
		return fmt.Errorf("reading %s: %w", dir, err)
	}
	return archive.Close()
}

func writeEntry(archive *tar.Writer, folder fs.FS, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	// Readable for all, as the container does not run as the files' owner.
	header := &tar.Header{Name: path, Mode: 0o644}
	if info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	switch {
	case entry.IsDir():
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(header)
	case entry.Type() == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = fs.ReadLink(folder, path)
		return errors.Join(err, archive.WriteHeader(header))
	case !entry.Type().IsRegular():
		return fmt.Errorf("%s is a socket, pipe or device; list it in .dockerignore", path)
	}
	file, err := folder.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Size = info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

func ignoredFiles(dir string) (*patternmatcher.PatternMatcher, error) {
	patterns := []string{".git"}
	if file, err := os.Open(filepath.Join(dir, ".dockerignore")); err == nil {
		defer file.Close()
		listed, err := ignorefile.ReadAll(file)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, listed...)
	}
	return patternmatcher.New(patterns)
}
