// Package program makes a third party's server ready to start: it pulls or builds
// its image, compiles a Go plugin, or installs an npm package. What it makes is
// named after the worker's entry in the config, so it is made once, and made
// again only if that entry changes or the result is lost.
package program

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"speedwave/compose/docker"
	"speedwave/compose/plan"
	"speedwave/compose/project"
)

// Maker prepares the programs of one project.
type Maker struct {
	Project project.Project
	// Engine is nil in the local runtime.
	Engine *docker.Engine
	// Step announces work that takes a while.
	Step func(format string, args ...any)
}

// Needed reports whether the worker has a program to prepare.
func Needed(w project.Worker) bool {
	return slices.Contains([]project.Source{project.Plugin, project.Image, project.NPX}, w.Source())
}

// All prepares the program of every worker that has one.
func (m Maker) All(ctx context.Context, config project.Config) (map[string]plan.Program, error) {
	programs := map[string]plan.Program{}
	for _, name := range config.WorkerNames() {
		if Needed(config.Workers[name]) {
			program, err := m.Prepare(ctx, name, config.Workers[name])
			if err != nil {
				return nil, fmt.Errorf("worker %s: %w", name, err)
			}
			programs[name] = program
		}
	}
	return programs, nil
}

// Prepare returns a worker's program, which it makes if it has to.
func (m Maker) Prepare(ctx context.Context, name string, w project.Worker) (plan.Program, error) {
	program, err := m.prepare(ctx, name, w)
	if err != nil || m.Engine != nil {
		return program, err
	}
	program.Dir = m.Project.DataDir(name) // what it writes to a relative path outlasts `down`
	return program, os.MkdirAll(program.Dir, 0o700)
}

func (m Maker) prepare(ctx context.Context, name string, w project.Worker) (plan.Program, error) {
	switch {
	case w.NPX != "":
		return m.prepareNPM(ctx, name, w)
	case w.Go != "":
		return m.prepareGo(ctx, name, w)
	case m.Engine == nil:
		return plan.Program{}, errors.New("it runs from an image, which the local runtime cannot do; use --runtime docker")
	}
	if ref := cmp.Or(w.Image, w.PluginImage); ref != "" {
		return m.fromImage(ctx, ref, w.Command, func() error {
			m.Step("Pulling %s", ref)
			return m.Engine.Pull(ctx, ref)
		})
	}
	return m.fromImage(ctx, m.tag(name, w), w.Command, func() error { return m.buildDockerfile(ctx, name, w) })
}

// fromImage returns a program in an image, which it has made if the engine lacks it. A command replaces the image's own.
func (m Maker) fromImage(ctx context.Context, ref string, command []string, create func() error) (plan.Program, error) {
	image, err := m.Engine.Image(ctx, ref)
	if image == nil && err == nil {
		if err = create(); err == nil {
			image, err = m.Engine.Image(ctx, ref)
		}
	}
	switch {
	case err != nil:
		return plan.Program{}, err
	case image == nil:
		return plan.Program{}, fmt.Errorf("the image %s was removed just now; try again", ref)
	case len(command) == 0:
		command = slices.Concat(image.Entrypoint, image.Cmd)
	case command[0] != "" && command[0][0] == '-': // no program is named so: these are flags for the image's own
		command = slices.Concat(image.Entrypoint, command)
	}
	if len(command) == 0 {
		return plan.Program{}, fmt.Errorf("the image %s names no command; give one after --", ref)
	}
	return plan.Program{Image: ref, ImageID: image.ID, Command: command}, nil
}

// Discard removes what was made for a worker's old entry, unless the one that it has now needs the same.
func (m Maker) Discard(ctx context.Context, name string, old, now project.Worker) {
	if !Needed(old) || version(old) == version(now) {
		return
	}
	if m.Engine != nil {
		m.Engine.Untag(ctx, m.tag(name, old))
	}
	_ = os.RemoveAll(m.folder(name, old))
}

func version(w project.Worker) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{w.Plugin, w.Go, w.Build, w.NPX, w.BaseImage}))
	return fmt.Sprintf("%x", sum[:6])
}

func (m Maker) tag(name string, w project.Worker) string {
	return fmt.Sprintf("speedwave-worker:%s_%s_%s", m.Project.Name, name, version(w))
}

func (m Maker) folder(name string, w project.Worker) string {
	return m.Project.Path("generated", "programs", name+"-"+version(w))
}

// stage has fill make a folder's contents, and then moves them to their place, so that no half-made one is ever used.
// fill returns the worker that it made them for, and a subfolder if they need one.
func (m Maker) stage(name string, fill func(dir string) (w project.Worker, subfolder string, err error)) error {
	parent := m.Project.Path("generated", "programs")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(parent, ".staging")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w, subfolder, err := fill(dir)
	place := filepath.Join(m.folder(name, w), subfolder)
	if err != nil || exists(place) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(place), 0o700); err != nil {
		return err
	}
	if err := os.Rename(dir, place); err != nil {
		return err
	}
	return m.carryData(name, w)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
