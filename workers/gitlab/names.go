package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// whole is the paging of a list that is needed in full.
var whole = kit.Paging{Limit: 50_000}

// pick returns the item that a name stands for, or nil. The first of its names tells it from the others.
func pick[T any](field, typed string, all []T, names ...func(T) string) (*T, error) {
	found := kit.Closest(all, typed, names...)
	if unique := slices.Compact(kit.Each(found, names[0])); len(unique) > 1 {
		return nil, fmt.Errorf("%s: %q may mean any of %q; pass one of those", field, typed, unique)
	} else if len(unique) == 0 {
		return nil, nil
	}
	return &found[0], nil
}

// search keeps the items whose text holds what was typed. GitLab's own search would tell "Lukasz" from "Łukasz".
func search[T any](ctx context.Context, g *instance, path string, query any, typed string, paging kit.Paging,
	textOf func(T) string) ([]T, error) {
	if typed = text.Fold(strings.TrimSpace(typed)); typed == "" {
		return list[T](ctx, g, path, query, paging)
	}
	all, err := list[T](ctx, g, path, query, whole)
	if err != nil {
		return nil, err
	}
	lacks := func(item T) bool { return !strings.Contains(text.Fold(textOf(item)), typed) }
	return kit.Cut(paging, slices.DeleteFunc(all, lacks))
}

// user finds somebody by username, with or without @, or a member of the project by full name.
func (g *instance) user(ctx context.Context, in inProject, field, name string) (user, error) {
	if name = strings.TrimSpace(name); strings.EqualFold(name, "me") {
		return g.getCurrentUser(ctx, struct{}{})
	}
	name = strings.TrimPrefix(name, "@")
	users, err := get[[]user](ctx, g, "users", gl.ListUsersOptions{Username: &name})
	if err == nil && len(users) != 1 {
		users, err = g.listMembers(ctx, nameQuery{inProject: in, Paging: whole})
	}
	if err != nil {
		return user{}, err
	}
	username := func(u user) string { return u.Username }
	found, err := pick(field, name, users, username, func(u user) string { return u.Name })
	if found == nil {
		return user{}, cmp.Or(err, fmt.Errorf("%s: no user is called %q; listMembers shows those of a project", field, name))
	}
	return *found, nil
}

// users replaces names by usernames, and returns the ids. It tells an absent list from an empty one, which clears.
func (g *instance) users(ctx context.Context, in inProject, field string, names []string) (*[]int64, error) {
	if names == nil {
		return nil, nil
	}
	ids := []int64{}
	for i, name := range names {
		found, err := g.user(ctx, in, field, name)
		if err != nil {
			return nil, err
		}
		ids, names[i] = append(ids, found.ID), found.Username
	}
	return &ids, nil
}

// labels spells names as the project does. GitLab would find nothing for "Bug", or make a second label beside "bug".
func (g *instance) labels(ctx context.Context, in inProject, arg string, names []string, orNew bool) ([]string, error) {
	if len(names) == 0 {
		return names, nil
	}
	all, err := g.listLabels(ctx, nameQuery{inProject: in, Paging: whole})
	if err != nil {
		return nil, err
	}
	spelt := []string{}
	for name := range strings.SplitSeq(strings.Join(names, ","), ",") { // GitLab splits at commas too
		name = strings.TrimSpace(name)
		switch found, err := pick(arg, name, all, func(l label) string { return l.Name }); {
		case err != nil:
			return nil, err
		case found != nil:
			name = found.Name
		case name != "" && !orNew:
			return nil, fmt.Errorf("%s: none is called %q; listLabels shows those of the project", arg, name)
		}
		if name != "" && !slices.Contains(spelt, name) {
			spelt = append(spelt, name)
		}
	}
	return spelt, nil
}

// milestone finds one of the project or its groups. An empty title gives the id 0, which stands for none.
func (g *instance) milestone(ctx context.Context, in inProject, title string) (gl.Milestone, error) {
	if title = strings.TrimSpace(title); title == "" {
		return gl.Milestone{}, nil
	}
	// Before 16.7 GitLab ignores include_ancestors, and since then it refuses the two together.
	query := gl.ListMilestonesOptions{IncludeParentMilestones: new(true)}
	all, err := list[gl.Milestone](ctx, g, g.at(in, "/milestones"), query, whole)
	titleOf := func(m gl.Milestone) string { return m.Title }
	found, ambiguous := pick("milestone", title, all, titleOf)
	if found != nil {
		return *found, nil
	}
	active := slices.DeleteFunc(all, func(m gl.Milestone) bool { return m.State != "active" })
	return gl.Milestone{}, cmp.Or(err, ambiguous, fmt.Errorf("milestone: none is called %q; the active ones are %q",
		title, kit.Each(active, titleOf)))
}
