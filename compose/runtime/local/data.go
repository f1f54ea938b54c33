package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"speedwave/compose/project"
	"speedwave/compose/source"
)

// On the host a program can write beside its own code, and some keep all their data there. These files are known by
// being newer than the installation. They go along to the next version, and outlast the folder.

func installedAt(folder string, build *source.Build) (at time.Time) {
	for _, pattern := range build.Marks {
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
func dataFiles(folder string, build *source.Build) (files []string, err error) {
	if !project.Present(folder) {
		return nil, nil
	}
	since := installedAt(folder, build)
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

// carryData copies the data of the version that was installed before into a new one.
// It replaces no file of the new one.
func (r *Runtime) carryData(worker string, build *source.Build) error {
	to := r.folder(worker, build)
	versions, err := filepath.Glob(r.project.Path("generated", "programs", worker+"-????????????"))
	if versions = slices.DeleteFunc(versions, func(folder string) bool { return folder == to }); len(versions) == 0 {
		return err
	}
	from := slices.MaxFunc(versions, func(a, b string) int { return installedAt(a, build).Compare(installedAt(b, build)) })
	files, err := dataFiles(from, build)
	afterwards := installedAt(to, build).Add(time.Second) // also where file times are coarse
	for _, file := range files {
		if target := filepath.Join(to, file); err == nil && !project.Present(target) {
			err = errors.Join(project.CopyFile(filepath.Join(from, file), target, 0o700), os.Chtimes(target, afterwards, afterwards))
		}
	}
	return err
}

// keepData copies a program's data into the worker's data folder, and returns where, if it had any.
func (r *Runtime) keepData(worker string, build *source.Build) (kept string, err error) {
	from := r.folder(worker, build)
	to := filepath.Join(r.project.DataDir(worker), "until-"+time.Now().Format("20060102-150405")+"-"+build.ID)
	files, err := dataFiles(from, build)
	for _, file := range files {
		kept, err = to, errors.Join(err, project.CopyFile(filepath.Join(from, file), filepath.Join(to, file), 0o600))
	}
	return kept, err
}
