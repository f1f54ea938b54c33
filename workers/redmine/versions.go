package redmine

import (
	"cmp"
	"context"
	"fmt"

	"speedwave/workers/kit"
)

type version struct {
	ID          int64  `json:"id"`
	Name        string `json:"name"`
	Project     named  `json:"project"`
	Description string `json:"description"`
	Status      string `json:"status" enum:"open,locked,closed"`
	DueDate     string `json:"due_date,omitempty"`
	Sharing     string `json:"sharing"`
}

func (t *tracker) listVersions(ctx context.Context, in projectList) ([]version, error) {
	project, err := t.listedProject(ctx, in.Project, anotherProject)
	if err != nil {
		return nil, err
	}
	all, err := t.versionsOf(ctx, project.ID)
	if err != nil {
		return nil, err
	}
	return kit.Cut(in.Paging, all)
}

// versionsOf includes those that other projects share with it.
func (t *tracker) versionsOf(ctx context.Context, project int64) ([]version, error) {
	all, err := get[[]version](ctx, t, versionsPath(project), nil, "versions")
	all, siftErr := within(ctx, t, all, func(v version) int64 { return v.Project.ID })
	return all, cmp.Or(err, siftErr)
}

func versionsPath(project int64) string { return fmt.Sprintf("/projects/%d/versions.json", project) }

type versionFields struct {
	Description *string `json:"description,omitempty"`
	Status      *string `json:"status,omitempty" enum:"open,locked,closed"`
	DueDate     *string `json:"due_date,omitempty" jsonschema:"YYYY-MM-DD"`
	Sharing     *string `json:"sharing,omitempty" enum:"none,descendants,hierarchy,tree,system"`
}

func versionChanges(name *string, in versionFields) *changes[version] {
	c := newChanges[version]()
	c.text("name", name, func(v version) string { return v.Name })
	c.text("description", in.Description, func(v version) string { return v.Description })
	c.text("status", in.Status, func(v version) string { return v.Status })
	c.date("due_date", in.DueDate, func(v version) string { return v.DueDate })
	c.text("sharing", in.Sharing, func(v version) string { return v.Sharing })
	return c
}

type newVersion struct {
	inProject
	Name string `json:"name"`
	versionFields
}

func (t *tracker) createVersion(ctx context.Context, in newVersion) (version, error) {
	project, err := t.project(ctx, in.Project)
	if err != nil {
		return version{}, err
	}
	label := func(v version) string { return "version " + decimal(v.ID) }
	return create(ctx, t, versionsPath(project.ID), "version", versionChanges(&in.Name, in.versionFields), label)
}

type versionUpdate struct {
	byID
	Name *string `json:"name,omitempty"`
	versionFields
	OldDescription string `json:"old_description,omitempty" jsonschema:"as it was read; needed to replace it"`
}

func (t *tracker) updateVersion(ctx context.Context, in versionUpdate) (version, error) {
	if err := t.textTurn.Acquire(ctx, 1); err != nil {
		return version{}, err
	}
	defer t.textTurn.Release(1)
	label, path := "version "+decimal(in.ID), fmt.Sprintf("/versions/%d.json", in.ID)
	read := func() (version, error) { return get[version](ctx, t, path, nil, "version") }
	before, err := read()
	if err != nil {
		return version{}, about(label, err)
	}
	c := versionChanges(in.Name, in.versionFields)
	c.replaces("description", before.Description, in.OldDescription)
	// After a renaming, a name in the cache may belong to another version.
	defer t.lookups.Forget()
	return update(ctx, t, label, path, "version", c, read)
}
