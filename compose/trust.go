package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"speedwave/compose/inspect"
	"speedwave/compose/project"
	"speedwave/compose/source"
	"speedwave/workers"
)

// checkTrust refuses unless the project's repository holds what was trusted. The project then goes with that clone.
func (c *change) checkTrust() error {
	offer, err := inspect.OfferOf(c.project)
	if err := cmp.Or(err, offer.Check(c.project)); err != nil || offer == nil {
		return err
	}
	c.inStep = true
	return c.project.Settle(offer.File, offer.Paths)
}

// publish copies a command's edits to the repository, and trusts the paths that they have added.
func (c *change) publish(before project.Files) error {
	after, err := c.project.Trusted()
	if !c.inStep || err == nil && before.Differing(after) == nil {
		return nil
	}
	config, err := inspect.Config(c.project)
	if err != nil {
		return err
	}
	return errors.Join(c.project.Extend(config.Paths()), c.project.Publish(before))
}

// Trust shows review what is new in a project's repository, and if that returns nil makes it what runs. It reports
// whether there was anything. With takeOver, the repository may get a project that is not its own.
func Trust(ctx context.Context, p project.Project, say Narrator, takeOver bool, review func(Review) error) (bool, error) {
	offer, err := inspect.OfferOf(p)
	if err != nil || offer.Check(p) == nil {
		return false, err
	} else if offer.Foreign && !takeOver {
		return false, offer.Check(p)
	}
	shown, err := reviewOf(p, offer)
	if err == nil {
		err = review(shown)
	}
	if err != nil {
		return false, err
	}
	// What is stored is what was shown, whatever has become of the files meanwhile.
	return true, locked(ctx, p, say, func(c *change) error {
		if now, err := inspect.OfferOf(p); err == nil && (now.Was.Differing(offer.Was) != nil || now.Foreign != offer.Foreign) {
			return errors.New("another command has changed the project meanwhile; try again")
		}
		if old, err := inspect.Config(p); err == nil { // so that no secret follows a new address
			for name, w := range old.Workers {
				if err := p.AdoptHosts(name, w.Origins()); err != nil {
					return err
				}
			}
		}
		if err := p.Trust(offer.Offer, offer.Paths); err != nil {
			return err
		}
		c.note("trust", map[bool]string{false: "given", true: "taken over"}[offer.Foreign], strings.Join(append([]string{offer.File}, offer.Was.Differing(offer.Now)...), ", "))
		// New pins are no part of the config's fingerprint, and have to reach a hub that runs.
		return project.WriteFile(inspect.AppliedFile(p), []byte("trusted\n"))
	})
}

// Init puts a project, new or not, into the repository whose config p.Found is to be.
func Init(ctx context.Context, p project.Project, say Narrator) error {
	own := project.Project{Home: p.Home, Name: p.Name}
	switch source := own.Source(); {
	case project.Present(p.Found) && project.Resolved(p.Found) != project.Resolved(own.Path(project.FileName)):
		return fmt.Errorf("%s is there already; if it has `project:`, run `speedwave up`, and otherwise move it away", p.Found)
	case source != "" && project.Present(source) && !project.Present(own.Path(project.FileName)):
		return fmt.Errorf("project %s lives in %s; clone or move that, or choose another name", p.Name, source)
	}
	return locked(ctx, own, say, func(c *change) error {
		config, err := inspect.Config(own)
		if project.Present(own.Source()) {
			err = cmp.Or(inspect.CheckTrust(own), err)
		}
		if exposed := inspect.ExposedSecrets(own, config); err != nil || exposed != nil {
			return cmp.Or(err, errors.New("nothing was written, because "+strings.Join(exposed, "; ")))
		}
		entries := map[string]*yaml.Node{}
		moved := config
		moved.File.Folder = filepath.Dir(p.Found)
		for name, w := range config.Workers {
			if portable := moved.Portable(w); !project.SameEntry(portable, w.Entry()) {
				entries[name] = portable
			}
		}
		file, err := own.Export(entries, moved.PortableMounts())
		schema, schemaErr := source.Schema(workers.Builtins())
		if err := cmp.Or(err, schemaErr); err != nil {
			return err
		}
		files, err := p.Adopt(file)
		if err == nil {
			err = p.Share(project.SchemaFile, schema)
		}
		offer, offerErr := inspect.OfferOf(p)
		if err := cmp.Or(err, offerErr); err != nil {
			return err
		} else if extra := files.Differing(offer.Now); extra != nil {
			return fmt.Errorf("%s was written, but its folder also holds %s; run `speedwave trust --take-over`", p.Found, strings.Join(extra, ", "))
		}
		c.note("trust", "given", p.Found+", as it was written by init")
		return p.Trust(offer.Offer, offer.Paths)
	})
}
