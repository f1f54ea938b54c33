package compose

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/docker/go-units"
	"github.com/dustin/go-humanize/english"

	"speedwave/compose/inspect"
	"speedwave/compose/project"
	"speedwave/compose/runtime"
	"speedwave/compose/source"
)

// Losses returns what is gone for good once a project has been removed.
func Losses(p project.Project) (losses []string) {
	add := func(dir, format string) {
		files, bytes := 0, int64(0)
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // what cannot be read is not counted
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					files, bytes = files+1, bytes+info.Size()
				}
			}
			return nil
		})
		if files > 0 {
			losses = append(losses, fmt.Sprintf("%s (%s, %s)", format, english.Plural(files, "file", ""), units.HumanSize(float64(bytes))))
		}
	}
	if p.Source() == "" {
		add(p.Path(project.FileName), "its config, with the workers and the policy")
		add(p.Path("pins"), "its pins")
		add(p.Path("scripts"), "its saved scripts")
	}
	add(p.TokensDir(""), "its credentials")
	add(p.KeyDir(), "its tokenization key, without which the tokens in old transcripts can never be read")
	add(p.AuditDir(), "its audit log")
	add(p.DataDir(""), "its workers' data, such as notes and calendars")
	add(runtime.AgentHome(p), "its agents' home, with their logins and history")
	return losses
}

// Remove stops a project and deletes all that it has in Speedwave's home. A repository keeps its files.
func Remove(ctx context.Context, p project.Project, say Narrator) error {
	return locked(ctx, p, say, func(c *change) error {
		if c.state.Started {
			say.Step("Stopping %s", p.Name)
			if err := c.runtime.Stop(ctx); err != nil {
				return fmt.Errorf("nothing was removed, because it may still be running: %w", err)
			}
		}
		config, _ := inspect.Config(p) // with a broken one, its images stay
		for _, w := range config.Workers {
			(&edit{change: c}).discard(ctx, w, source.Worker{}, false)
		}
		return p.Remove()
	})
}
