package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"speedwave/compose/project"
	"speedwave/compose/source"
	"speedwave/workers"
)

// An Offer is what a project's repository holds, with its entries read.
type Offer struct {
	*project.Offer
	Config source.Config
	// Paths say where the config's paths lead, and Moved are those that lead elsewhere than when it was trusted.
	Paths map[string]string
	Moved []string
}

// OfferOf reads a project's source. It returns nil if the project has none.
func OfferOf(p project.Project) (*Offer, error) {
	read, err := p.Offer()
	if read == nil {
		return nil, err
	}
	o := &Offer{Offer: read}
	if o.Config, err = source.Of(read.Config, workers.Builtins()); err != nil {
		return nil, p.ConfigError(err)
	}
	if _, err := project.ScriptsOf(read.Now, filepath.Join(filepath.Dir(read.File), project.SharedDir, "scripts")); err != nil {
		return nil, err
	}
	o.Paths = o.Config.Paths()
	for _, path := range slices.Sorted(maps.Keys(o.Paths)) {
		if o.Paths[path] != o.WasPaths[path] {
			o.Moved = append(o.Moved, path)
		}
	}
	// Where git cannot tell, the same files are the same project: in a folder that has moved, or in a copy that brings
	// no program or data of its own.
	o.Foreign = o.Foreign && (!o.Alike || o.Moved != nil && project.Present(o.WasFile))
	return o, nil
}

// Check says why the offer is not what was trusted, if it is not.
func (o *Offer) Check(p project.Project) error {
	switch {
	case o == nil:
		return nil
	case o.Foreign:
		owner := "a project of your own"
		if own := (project.Project{Home: p.Home, Name: p.Name}).Source(); own != "" {
			owner = "another repository, that of " + own
		}
		return fmt.Errorf("%s is not trusted, and the name %s belongs to %s; change `project:` in the file, or, "+
			"if this is the same project and may have its credentials, run `speedwave trust --take-over` here", o.File, p.Name, owner)
	case o.Was[project.FileName] == nil:
		return p.Untrusted("has not been trusted yet")
	case o.Was.Differing(o.Now) != nil:
		return p.Untrusted("has changed since it was trusted (" + someOf(o.Was.Differing(o.Now)) + ")")
	case o.Moved != nil:
		return p.Untrusted("has paths that lead elsewhere than when it was trusted (" + someOf(o.Moved) + ")")
	}
	return nil
}

// CheckTrust returns an error unless what a project's repository holds, if it has one, is what the user has trusted.
func CheckTrust(p project.Project) error {
	offer, err := OfferOf(p)
	return cmp.Or(err, offer.Check(p))
}
