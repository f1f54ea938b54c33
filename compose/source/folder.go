package source

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
)

// folderID identifies what is in a folder.
func folderID(dir string) (string, error) {
	digest := sha256.New()
	err := WriteFolder(digest, dir)
	return fmt.Sprintf("%.6x", digest.Sum(nil)), err
}

// WriteFolder writes a build's context: the folder without .git and what .dockerignore
// lists. It leaves out times and owners, so equal contents give equal bytes.
func WriteFolder(w io.Writer, dir string) error {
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
