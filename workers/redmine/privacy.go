package redmine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"speedwave/workers/kit"
)

// The permissions to make something private.
const (
	anyIssuePrivate = "set_issues_private"
	ownIssuePrivate = "set_own_issues_private"
	notesPrivate    = "set_notes_private"
)

// nonMemberRole is the id of the built-in role "Non member", the first that an installation creates.
const nonMemberRole = 1

// checkPrivacy fails unless the account has one of the permissions. Without it
// Redmine would publish the text and mail it out, which no report could undo.
func (t *tracker) checkPrivacy(ctx context.Context, argument string, project named, permissions ...string) error {
	me, err := kit.Cached(ctx, &t.lookups, "account", time.Now(), t.fetchAccount)
	if err != nil || me.Admin {
		return err
	}
	roles := []named{{ID: nonMemberRole}}
	for _, membership := range me.Memberships {
		if membership.Project.ID == project.ID {
			roles = membership.Roles
		}
	}
	for _, role := range roles {
		granted, err := get[struct{ Permissions []string }](ctx, t, fmt.Sprintf("/roles/%d.json", role.ID), nil, "role")
		if err != nil {
			return fmt.Errorf("%s: cannot tell whether the account may do this, so nothing was sent: %w", argument, err)
		}
		if slices.ContainsFunc(permissions, func(name string) bool { return slices.Contains(granted.Permissions, name) }) {
			return nil
		}
	}
	return fmt.Errorf("%s: the account's role in %s lacks the permission %s, and Redmine would make this public; nothing was sent", argument, project.Name, permissions[len(permissions)-1])
}

// checkIssuePrivacy is checkPrivacy for an issue that exists.
func (t *tracker) checkIssuePrivacy(ctx context.Context, project, author named) error {
	me, err := t.account(ctx)
	if err != nil {
		return err
	}
	if author.ID == me.ID {
		return t.checkPrivacy(ctx, "is_private", project, anyIssuePrivate, ownIssuePrivate)
	}
	return t.checkPrivacy(ctx, "is_private", project, anyIssuePrivate)
}
