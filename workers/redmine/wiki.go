package redmine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

type wikiEntry struct {
	Title  string `json:"title"`
	Parent struct {
		Title string `json:"title"`
	} `json:"parent,omitzero"`
	Version   int    `json:"version"`
	UpdatedOn string `json:"updated_on"`
}

type wikiPage struct {
	wikiEntry
	Text        string       `json:"text"`
	Author      named        `json:"author,omitzero"`
	Comments    string       `json:"comments,omitempty"`
	Attachments []attachment `json:"attachments"`
}

func (t *tracker) listWikiPages(ctx context.Context, in projectList) ([]wikiEntry, error) {
	project, err := t.listedProject(ctx, in.Project, anotherProject)
	if err != nil {
		return nil, err
	}
	pages, err := listWhole[wikiEntry](ctx, t, fmt.Sprintf("/projects/%d/wiki/index.json", project.ID), "wiki_pages", in.Paging)
	return pages, about("the wiki of "+project.Name, err)
}

type wikiAddress struct {
	inProject
	Title string `json:"title"`
}

func (a wikiAddress) label() string { return fmt.Sprintf("wiki page %q", abridge(a.Title)) }

// wikiPath returns the page's path without the ".json".
func (t *tracker) wikiPath(ctx context.Context, address wikiAddress) (string, error) {
	title := storedTitle(address.Title)
	if title == "" {
		return "", errors.New("title: needs a letter or digit")
	}
	project, err := t.project(ctx, address.Project)
	return fmt.Sprintf("/projects/%d/wiki/%s", project.ID, url.PathEscape(title)), err
}

// storedTitle spells a title as Redmine stores it. That also keeps dots, slashes
// and the words "index" and "new" from being read as part of a route.
func storedTitle(title string) string {
	// Other spaces, such as the ideographic one, stay in a title.
	isSpace := func(r rune) bool { return r <= unicode.MaxASCII && unicode.IsSpace(r) }
	stored := []rune(strings.Join(strings.FieldsFunc(title, isSpace), "_"))
	stored = slices.DeleteFunc(stored, func(r rune) bool { return strings.ContainsRune(",./?;|:", r) })
	if len(stored) > 0 {
		stored[0] = unicode.ToUpper(stored[0])
	}
	return string(stored)
}

// noticeRenames stops at the redirect with which Redmine answers the former
// title of a page. It leads to the web page, which the API key does not open.
func (t *tracker) noticeRenames(check func(*http.Request, []*http.Request) error) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, via []*http.Request) error {
		project, title, isPage := wikiLink(next.URL)
		if isPage && t.fence.Closed() && t.admit(next.Context(), project) != nil {
			return t.fence.Outside()
		} else if isPage && !strings.HasSuffix(title, ".json") && strings.Contains(via[0].URL.Path, "/wiki/") {
			return fmt.Errorf("the page is now called \"%s\", in project %s; use that title", title, project)
		}
		return check(next, via)
	}
}

// wikiLink takes apart …/projects/PROJECT/wiki/TITLE.
func wikiLink(link *url.URL) (project, title string, ok bool) {
	parts := strings.Split(link.Path, "/")
	if parts = parts[max(len(parts)-4, 0):]; len(parts) < 4 || parts[0] != "projects" || parts[2] != "wiki" {
		return "", "", false
	}
	return parts[1], parts[3], true
}

type wikiRead struct {
	wikiAddress
	Version int `json:"version,omitempty" minimum:"1"`
}

func (t *tracker) getWikiPage(ctx context.Context, in wikiRead) (wikiPage, error) {
	page, err := t.wikiPage(ctx, in)
	if kit.HasStatus(err, http.StatusNotFound) {
		if in.Title, err = t.titleMeant(ctx, in.wikiAddress, err); err == nil {
			return t.wikiPage(ctx, in)
		}
	}
	return page, err
}

func (t *tracker) wikiPage(ctx context.Context, in wikiRead) (wikiPage, error) {
	path, err := t.wikiPath(ctx, in.wikiAddress)
	if err != nil {
		return wikiPage{}, err
	}
	if in.Version != 0 {
		path += fmt.Sprint("/", in.Version)
	}
	page, err := get[wikiPage](ctx, t, path+".json", url.Values{"include": {"attachments"}}, "wiki_page")
	for _, file := range page.Attachments {
		if t.fence.Closed() {
			t.wikiFiles.Store(decimal(file.ID), path)
		}
	}
	return page, about(in.label(), err)
}

// titleMeant finds the one title that differs only in accents from one that Redmine does not know, or returns notFound.
func (t *tracker) titleMeant(ctx context.Context, address wikiAddress, notFound error) (string, error) {
	address.Project = cmp.Or(address.Project, t.defaultProject)
	pages, err := t.listWikiPages(ctx, projectList{address.inProject, everything})
	titleOf := func(p wikiEntry) string { return p.Title }
	titles := kit.Each(kit.Closest(pages, storedTitle(address.Title), titleOf), titleOf)
	switch {
	case err != nil && !kit.HasStatus(err, http.StatusNotFound):
		return "", err
	case len(titles) == 0:
		return "", notFound
	case len(titles) > 1:
		return "", fmt.Errorf("title: %q is ambiguous; pass one of %q", abridge(address.Title), titles)
	}
	return titles[0], nil
}

type wikiEdit struct {
	wikiAddress
	Text     string  `json:"text"`
	Comments string  `json:"comments,omitempty"`
	Parent   *string `json:"parent,omitempty" jsonschema:"the parent page's title"`
	Version  int     `json:"version,omitempty" minimum:"1" jsonschema:"the version that was read; needed to replace the text of a page that exists"`
}

func (t *tracker) saveWikiPage(ctx context.Context, in wikiEdit) (wikiPage, error) {
	if err := t.textTurn.Acquire(ctx, 1); err != nil {
		return wikiPage{}, err
	}
	defer t.textTurn.Release(1)
	// Under a former title Redmine would overwrite the renamed page, and given a
	// version it would bring back a deleted one.
	read := t.getWikiPage
	if in.Version == 0 && text.Fold(in.Title) != strings.ToLower(in.Title) {
		read = t.wikiPage // a new page, spelt with care, may differ from another in its accents alone
	}
	current, err := read(ctx, wikiRead{wikiAddress: in.wikiAddress})
	if err != nil && (in.Version != 0 || !kit.HasStatus(err, http.StatusNotFound)) {
		return wikiPage{}, fmt.Errorf("nothing was saved: %w", err)
	}
	if in.Version == 0 && !kit.Keeps(in.Text, current.Text) {
		return wikiPage{}, fmt.Errorf("nothing was saved: the wiki page %q exists, and has text that yours lacks; "+
			"read it with getWikiPage and pass its version, or choose another title", current.Title)
	}
	in.Title, in.Version = cmp.Or(current.Title, in.Title), cmp.Or(in.Version, current.Version)
	path, err := t.wikiPath(ctx, in.wikiAddress)
	if err != nil {
		return wikiPage{}, err
	}
	if in.Version > current.Version {
		return wikiPage{}, fmt.Errorf("version: %s has no version %d, and nothing was saved; pass the one that getWikiPage gave", in.label(), in.Version)
	}
	c := newChanges[wikiPage]()
	c.text("text", &in.Text, func(p wikiPage) string { return p.Text })
	c.attributes["comments"] = in.Comments
	if in.Parent != nil {
		var parent wikiPage
		// Redmine refuses a missing parent without giving a reason.
		if *in.Parent != "" {
			if parent, err = t.getWikiPage(ctx, wikiRead{wikiAddress: wikiAddress{in.inProject, *in.Parent}}); err != nil {
				return wikiPage{}, fmt.Errorf("parent: %w", err)
			}
		}
		c.attributes["parent_title"] = parent.Title
		c.expect("parent", parent.Title, func(p wikiPage) string { return p.Parent.Title })
	}
	if in.Version != 0 {
		c.attributes["version"] = in.Version
	}
	page, err := update(ctx, t, in.label(), path+".json", "wiki_page", c, func() (wikiPage, error) {
		return t.getWikiPage(ctx, wikiRead{wikiAddress: in.wikiAddress})
	})
	if kit.HasStatus(err, http.StatusConflict) {
		return page, fmt.Errorf("%s was edited after version %d, and nothing was saved; read it again and merge", in.label(), in.Version)
	}
	return page, err
}

func (t *tracker) deleteWikiPage(ctx context.Context, in wikiAddress) (deletion, error) {
	path, err := t.wikiPath(ctx, in)
	if err != nil {
		return deletion{}, err
	}
	deleted, err := t.delete(ctx, in.label(), path+".json")
	// Only the exact title deletes, or a repeated call could take a second page.
	if kit.HasStatus(err, http.StatusNotFound) {
		if in.Title, err = t.titleMeant(ctx, in, err); err == nil {
			err = fmt.Errorf("title: nothing was deleted, as that takes the exact title; the nearest is %q", in.Title)
		}
	}
	return deleted, err
}
