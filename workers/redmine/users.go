package redmine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

// user has no field for the api_key that Redmine sends along, which for an
// administrator is also that of other people.
type user struct {
	reference
	Login       string `json:"login,omitempty"`
	Firstname   string `json:"firstname"`
	Lastname    string `json:"lastname"`
	Mail        string `json:"mail,omitempty"`
	Admin       bool   `json:"admin,omitempty"`
	LastLoginOn string `json:"last_login_on,omitempty"`
	Memberships []role `json:"memberships,omitempty"`
}

type role struct {
	Project named   `json:"project"`
	Roles   []named `json:"roles"`
}

func (u user) named() named { return named{u.ID, u.Firstname + " " + u.Lastname} }

func (u user) answersTo(ref kit.Ref) bool {
	return slices.ContainsFunc([]string{u.Login, u.Mail}, func(name string) bool { return sameName(name, string(ref)) })
}

func (t *tracker) getCurrentUser(ctx context.Context, _ struct{}) (user, error) {
	me, err := t.fetchAccount(ctx)
	return t.siftUser(ctx, me, err)
}

func (t *tracker) siftUser(ctx context.Context, found user, err error) (user, error) {
	if err != nil {
		return user{}, err
	}
	inside, err := t.siftUsers(ctx, []user{found})
	if len(inside) == 0 {
		return user{}, cmp.Or(err, t.fence.Outside())
	}
	return inside[0], err
}

// users reads a list of accounts.
func (t *tracker) users(ctx context.Context, query url.Values, paging kit.Paging) ([]user, error) {
	if !t.fence.Closed() {
		return list[user](ctx, t, "/users.json", query, "users", paging)
	}
	t.fence.Tell(ctx)
	all, err := list[user](ctx, t, "/users.json", query, "users", everything)
	all, siftErr := t.siftUsers(ctx, all)
	all, cutErr := kit.Cut(paging, all)
	return all, cmp.Or(err, siftErr, cutErr)
}

type userInput struct {
	User kit.Ref `json:"user"`
}

func (t *tracker) getUser(ctx context.Context, in userInput) (user, error) {
	person, err := t.person(ctx, "user", 0, in.User)
	if err != nil {
		return user{}, err
	}
	return t.user(ctx, person.ID)
}

func (t *tracker) user(ctx context.Context, id int64) (user, error) {
	found, err := get[user](ctx, t, fmt.Sprintf("/users/%d.json", id), url.Values{"include": {"memberships"}}, "user")
	found, err = t.siftUser(ctx, found, err)
	return found, about("user "+decimal(id), err)
}

type userFilter struct {
	Name string `json:"name,omitempty" jsonschema:"part of a login, name or e-mail address"`
	kit.Paging
}

func (t *tracker) listUsers(ctx context.Context, in userFilter) (users []user, err error) {
	if strings.TrimSpace(in.Name) == "" {
		users, err = t.users(ctx, nil, in.Paging)
	} else if users, err = t.accounts(ctx, in.Name, url.Values{}, func(user) bool { return false }); err == nil {
		users, err = kit.Cut(in.Paging, slices.DeleteFunc(users, func(u user) bool { return !u.has(in.Name) }))
	}
	if kit.HasStatus(err, http.StatusForbidden) {
		return nil, errors.New("only an administrator may list all users; listMembers shows those of a project")
	}
	return users, err
}

// has reports whether each word is a part of the user's login, name or address.
func (u user) has(words string) bool {
	own := text.Fold(strings.Join([]string{u.Login, u.Firstname, u.Lastname, u.Mail}, " "))
	return !slices.ContainsFunc(wordsOf(words), func(word string) bool { return !strings.Contains(own, word) })
}

// accounts returns those of the query's accounts that name may mean, and others. Redmine's own search is not enough,
// unless it finds one that is sure: most databases tell "Łukasz" from "Lukasz". It gets one word, as from
// 5.1 it wants all words in one field.
func (t *tracker) accounts(ctx context.Context, name string, query url.Values, sure func(user) bool) ([]user, error) {
	const maxRead = 2000
	search := maps.Clone(query)
	search.Set("name", slices.MaxFunc(strings.Fields(name), func(a, b string) int { return len(a) - len(b) }))
	found, err := t.users(ctx, search, everything)
	if err != nil || slices.ContainsFunc(found, sure) {
		return found, err
	}
	key := "accounts?" + query.Encode()
	all, err := kit.Cached(ctx, &t.lookups, key, time.Now(), func(ctx context.Context) ([]user, error) {
		return t.users(ctx, query, kit.Paging{Limit: maxRead})
	})
	if len(all) == maxRead {
		kit.Notice(ctx, "beyond the first %d accounts, a name may be found only with its exact accents", maxRead)
	}
	return slices.Concat(all, slices.DeleteFunc(found, func(u user) bool {
		return slices.ContainsFunc(all, func(read user) bool { return read.ID == u.ID })
	})), err
}

// person finds a user or group by "me", id, name or a part of it, login or e-mail address.
// It looks first among the members of the project, or for project 0 among those of all the account's projects.
func (t *tracker) person(ctx context.Context, argument string, project int64, ref kit.Ref) (named, error) {
	me, err := t.account(ctx)
	if err != nil || isWord(ref, "me") {
		return me.named(), err
	}
	if ref == "" {
		return named{}, fmt.Errorf(`%s: is empty; pass an id, a name or "me"`, argument)
	}
	if id, ok := idOf(ref); ok {
		return named{id, "#" + decimal(id)}, nil
	}
	members := choices{argument, "listMembers", project, func(ctx context.Context) ([]named, error) { return t.colleagues(ctx, me, project) }}
	isNamed := func(n named) bool { return sameName(n.Name, string(ref)) }
	return kit.Cached(ctx, &t.lookups, fmt.Sprint("person/", project, "/", ref), kit.StillFresh(), func(ctx context.Context) (named, error) {
		people, err := t.listed(ctx, members, kit.StillFresh())
		if err == nil && !slices.ContainsFunc(people, isNamed) {
			people, err = t.listed(ctx, members, time.Now())
		}
		if err != nil {
			return named{}, err
		}
		if slices.ContainsFunc(people, isNamed) {
			return members.matchPerson(people, ref)
		}
		accounts, err := t.candidates(ctx, me, members, ref)
		if err != nil {
			return named{}, err
		}
		var exact, others []named
		for _, account := range accounts {
			if account.ID != 0 && !slices.ContainsFunc(people, func(n named) bool { return n.ID == account.ID }) {
				others = append(others, account.named())
			}
			if account.answersTo(ref) {
				exact = append(exact, account.named())
			}
		}
		if len(exact) == 1 {
			return exact[0], nil
		}
		// In a project a part of a name means a member, if it fits one. Elsewhere an administrator means any account.
		found, err := members.matchPerson(people, ref)
		if project != 0 && !slices.ContainsFunc(others, isNamed) && !errors.Is(err, errUnknown) {
			return found, err
		}
		if me.Admin && project == 0 {
			members.tool = "listUsers"
		}
		return members.matchPerson(slices.Concat(people, others), ref)
	})
}

func (t *tracker) colleagues(ctx context.Context, me user, project int64) ([]named, error) {
	projects := []int64{project}
	if project == 0 && t.fence.Closed() {
		inside, err := t.fenced(ctx, kit.StillFresh())
		if projects = kit.Each(inside, identityOf); err != nil {
			return nil, err
		}
	} else if project == 0 {
		projects = kit.Each(me.Memberships, func(m role) int64 { return m.Project.ID })
	}
	people := []named{}
	for _, id := range projects {
		members, err := t.memberships(ctx, id, everything)
		if err != nil && !kit.HasStatus(err, http.StatusForbidden) {
			return nil, err
		}
		for _, member := range members {
			if who := cmp.Or(member.User, member.Group); who != nil {
				people = append(people, *who)
			}
		}
	}
	return distinct(people), nil
}

// candidates returns the accounts whose login, address or name ref may be. Only an
// administrator can search for them; anyone else has to open each member.
func (t *tracker) candidates(ctx context.Context, me user, members choices, ref kit.Ref) ([]user, error) {
	const maxOpened = 200
	if me.Admin {
		// Locked accounts count, as their issues and hours remain. Up to 5.0 Redmine reads the empty status, and from
		// 5.1 the filter.
		anyStatus := url.Values{"status": {""}, "f[]": {"status"}, "op[status]": {"*"}}
		return t.accounts(ctx, string(ref), anyStatus, func(u user) bool { return u.answersTo(ref) })
	}
	if me.answersTo(ref) || strings.Contains(string(ref), " ") {
		return []user{me}, nil
	}
	people, err := members.load(ctx)
	if err != nil {
		return nil, err
	}
	if len(people) > maxOpened {
		if _, err := members.matchPerson(people, ref); !errors.Is(err, errUnknown) {
			return nil, err // it is a part of a name
		}
		return nil, fmt.Errorf("%s: no member is named %q, and with over %d members logins and addresses are not looked up; pass a full name or id from listMembers", members.argument, abridge(string(ref)), maxOpened)
	}
	accounts := make([]user, len(people))
	group, ctx := errgroup.WithContext(ctx)
	for i, person := range people {
		group.Go(func() (err error) {
			// Groups and hidden accounts are not found.
			if accounts[i], err = t.user(ctx, person.ID); kit.HasStatus(err, http.StatusNotFound) {
				return nil
			}
			return err
		})
	}
	return accounts, group.Wait()
}
