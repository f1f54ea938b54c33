package program

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"speedwave/compose/project"
)

// On the host a program can write beside its own code, and some keep all their data there. These files are known by
// being newer than the installation. They go along to the next version, and outlast the folder.

// installMarks are what an installation writes last: npm's records, and a Go plugin's binary.
func installMarks(name string) []string {
	return []string{"package.json", "package-lock.json", "node_modules/.package-lock.json", "*/" + name}
}

func installedAt(folder, name string) (at time.Time) {
	for _, pattern := range installMarks(name) {
		marks, _ := fs.Glob(os.DirFS(folder), pattern)
		for _, mark := range marks {
			if info, err := os.Stat(filepath.Join(folder, mark)); err == nil && info.Mode().IsRegular() && info.ModTime().After(at) {
				at = info.ModTime()
			}
		}
	}
	return at
}

// dataFiles returns the files that were written in a program's folder after it was installed.
func dataFiles(folder, name string) (files []string, err error) {
	if !exists(folder) {
		return nil, nil
	}
	since := installedAt(folder, name)
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.ModTime().After(since) {
			files = append(files, path)
		}
		return err
	})
	return files, err
}

// carryData copies the data of the version that was installed before into a new one. It replaces no file of the new one.
func (m Maker) carryData(name string, w project.Worker) error {
	to := m.folder(name, w)
	versions, err := filepath.Glob(m.Project.Path("generated", "programs", name+"-????????????"))
	if versions = slices.DeleteFunc(versions, func(folder string) bool { return folder == to }); len(versions) == 0 {
		return err
	}
	from := slices.MaxFunc(versions, func(a, b string) int { return installedAt(a, name).Compare(installedAt(b, name)) })
	files, err := dataFiles(from, name)
	afterwards := installedAt(to, name).Add(time.Second) // also where file times are coarse
	for _, file := range files {
		if target := filepath.Join(to, file); err == nil && !exists(target) {
			err = errors.Join(copyFile(filepath.Join(from, file), target), os.Chtimes(target, afterwards, afterwards))
		}
	}
	return err
}

// KeepData copies the data of a program that is about to be discarded into the worker's data folder, and returns where, if it had any.
func (m Maker) KeepData(name string, old, now project.Worker) (kept string, err error) {
	if !Needed(old) || version(old) == version(now) {
		return "", nil
	}
	files, err := dataFiles(m.folder(name, old), name)
	for _, file := range files {
		if kept == "" {
			kept = filepath.Join(m.Project.DataDir(name), "until-"+time.Now().Format("20060102-150405")+"-"+version(old))
		}
		err = errors.Join(err, copyFile(filepath.Join(m.folder(name, old), file), filepath.Join(kept, file)))
	}
	return kept, err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o700)); err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = target.ReadFrom(source)
	return errors.Join(err, target.Close())
}
