package gitlab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"speedwave/workers/kit"
)

// triage is what merge requests and issues share when they are created or changed.
type triage struct {
	Description *string  `json:"description,omitempty"`
	Labels      []string `json:"labels,omitempty" jsonschema:"replaces all labels"`
	Assignees   []string `json:"assignees,omitempty" jsonschema:"usernames, or me; replaces all"`
	Milestone   *string  `json:"milestone,omitempty" jsonschema:"its title; empty for none"`
}

// amendment holds the arguments that only a change of a merge request or issue has.
type amendment struct {
	Title              string   `json:"title,omitempty"`
	State              string   `json:"state,omitempty" enum:"opened,closed"`
	AddLabels          []string `json:"add_labels,omitempty"`
	RemoveLabels       []string `json:"remove_labels,omitempty"`
	DescriptionVersion string   `json:"description_version,omitempty" jsonschema:"as it was read; needed to replace a description"`
}

func (a amendment) stateEvent() *string {
	return given(map[string]string{"opened": "reopen", "closed": "close"}[a.State])
}

// people are users that were looked up by name. Both are nil if none were asked for.
type people struct {
	ids   *[]int64
	names []string
}

// A plan is a triage with its names turned into the ids that GitLab wants.
type plan struct {
	triage
	assignees people
	milestone *int64
}

func (g *instance) plan(ctx context.Context, project string, t triage) (p plan, err error) {
	p.triage = t
	if err := refuseQuickActions("description", t.Description); err != nil {
		return p, err
	}
	if p.assignees, err = g.people(ctx, "assignees", t.Assignees); err != nil {
		return p, err
	}
	if t.Milestone != nil {
		p.milestone, err = g.milestoneID(ctx, project, strings.TrimSpace(*t.Milestone))
	}
	return p, err
}

// people looks up users that are given as name, @name or me.
func (g *instance) people(ctx context.Context, field string, names []string) (people, error) {
	if names == nil {
		return people{}, nil
	}
	found := people{&[]int64{}, []string{}}
	for _, name := range names {
		if name = strings.TrimSpace(name); strings.EqualFold(name, "me") {
			me, err := g.getCurrentUser(ctx, struct{}{})
			if err != nil {
				return found, err
			}
			name = me.Username
		}
		name = strings.TrimPrefix(name, "@")
		users, _, err := g.api.Users.ListUsers(&gl.ListUsersOptions{Username: &name}, gl.WithContext(ctx))
		if err != nil {
			return found, err
		}
		if len(users) != 1 || !strings.EqualFold(users[0].Username, name) {
			return found, fmt.Errorf("%s: no user has the username %q; listMembers shows those of a project", field, name)
		}
		*found.ids, found.names = append(*found.ids, users[0].ID), append(found.names, users[0].Username)
	}
	return found, nil
}

// milestoneID returns 0, which removes the milestone, for an empty title.
func (g *instance) milestoneID(ctx context.Context, project, title string) (*int64, error) {
	if title == "" {
		return new(int64(0)), nil
	}
	all, err := collect(ctx, kit.Paging{Limit: 10 * kit.DefaultCap}, func(m *gl.Milestone) *gl.Milestone { return m },
		func(page gl.ListOptions) ([]*gl.Milestone, *gl.Response, error) {
			return g.api.Milestones.ListMilestones(project, &gl.ListMilestonesOptions{ListOptions: page, IncludeAncestors: new(true)}, gl.WithContext(ctx))
		})
	if err != nil {
		return nil, err
	}
	var active []string
	for _, milestone := range all {
		if strings.EqualFold(milestone.Title, title) {
			return &milestone.ID, nil
		}
		if milestone.State == "active" {
			active = append(active, milestone.Title)
		}
	}
	return nil, fmt.Errorf("milestone: none is called %q; the active ones are %q", title, active)
}

// tracked is what merge requests and issues share as results.
type tracked struct {
	IID       int64    `json:"iid"`
	Title     string   `json:"title"`
	State     string   `json:"state"`
	Author    string   `json:"author"`
	Assignees []string `json:"assignees"`
	Labels    []string `json:"labels"`
	Milestone string   `json:"milestone,omitempty"`
	CreatedAt string   `json:"created_at"`
	UpdatedAt string   `json:"updated_at"`
	WebURL    string   `json:"web_url"`
}

// outcome is embedded in the result of a change.
type outcome struct {
	Ignored []string `json:"ignored,omitempty" jsonschema:"arguments that GitLab accepted but did not apply, for lack of permission or licence"`
}

// expect notes an argument that was not applied. GitLab answers with success also when it drops a field.
func (o *outcome) expect(argument string, applied bool) {
	if !applied {
		o.Ignored = append(o.Ignored, argument)
	}
}

// report names the ignored arguments in a notice, which the model sees even if the script drops the result.
func (o *outcome) report(ctx context.Context) {
	if len(o.Ignored) > 0 {
		kit.Notice(ctx, "GitLab ignored %s, for lack of permission or licence; the rest was saved", strings.Join(o.Ignored, ", "))
	}
}

// compare notes what was asked for and did not happen.
func (p plan) compare(a amendment, got tracked) (result outcome) {
	result.expect("state", a.State == "" || a.State == got.State)
	result.expect("assignees", p.assignees.match(got.Assignees))
	result.expect("milestone", p.Milestone == nil || strings.EqualFold(strings.TrimSpace(*p.Milestone), got.Milestone))
	result.expect("labels", p.Labels == nil || a.AddLabels != nil || a.RemoveLabels != nil || includes(got.Labels, p.Labels) && includes(p.Labels, got.Labels))
	result.expect("add_labels", includes(got.Labels, a.AddLabels))
	result.expect("remove_labels", !slices.ContainsFunc(a.RemoveLabels, func(name string) bool { return includes(got.Labels, []string{name}) }))
	return result
}

func (p people) match(got []string) bool {
	return p.names == nil || includes(got, p.names) && includes(p.names, got)
}

func includes(all, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool {
		return !slices.ContainsFunc(all, func(other string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(other)) })
	})
}

// listFilter is what merge requests and issues share when they are listed.
type listFilter struct {
	Author       string   `json:"author,omitempty" jsonschema:"username, or me"`
	Assignee     string   `json:"assignee,omitempty" jsonschema:"username, or me"`
	Labels       []string `json:"labels,omitempty"`
	Milestone    string   `json:"milestone,omitempty"`
	Search       string   `json:"search,omitempty" jsonschema:"text in the title or description"`
	UpdatedAfter string   `json:"updated_after,omitempty" jsonschema:"ISO 8601"`
	kit.Paging
}

// filterUser turns a filter's value into a username that exists. GitLab would
// answer a full name or a misspelling with an empty list.
func (g *instance) filterUser(ctx context.Context, field string, name *string) error {
	if *name == "" || *name == "None" || *name == "Any" {
		return nil
	}
	found, err := g.people(ctx, field, []string{*name})
	if err == nil {
		*name = found.names[0]
	}
	return err
}
