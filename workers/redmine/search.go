package redmine

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"speedwave/hub/text"
	"speedwave/workers/kit"
)

type searchInput struct {
	Query string `json:"query" jsonschema:"up to five words or \"quoted phrases\", all of which must occur"`
	inScope
	TitlesOnly bool `json:"titles_only,omitempty"`
	kit.Paging
}

type hit struct {
	reference
	URL         string `json:"url"`
	Description string `json:"description"`
	Type        string `json:"type"`
}

// search finds records of one kind. If the account may not see that kind,
// Redmine searches all the others instead, so hits are filtered by type.
func (t *tracker) search(ctx context.Context, in searchInput, query url.Values, typePrefix string) ([]hit, error) {
	text, err := searchText("query", in.Query)
	if err != nil {
		return nil, err
	}
	project, err := t.scope(ctx, in.Project)
	if err != nil {
		return nil, err
	}
	query.Set("q", text)
	if in.TitlesOnly {
		query.Set("titles_only", "1")
	}
	hits, err := t.searchIn(ctx, project.ID, query, in.Paging)
	return slices.DeleteFunc(hits, func(h hit) bool { return !strings.HasPrefix(h.Type, typePrefix) }), err
}

// searchIn searches a project and what is below it, or for 0 all that the worker may use.
func (t *tracker) searchIn(ctx context.Context, project int64, query url.Values, paging kit.Paging) (hits []hit, _ error) {
	if project != 0 {
		query.Set("scope", "subprojects")
		return list[hit](ctx, t, fmt.Sprintf("/projects/%d/search.json", project), query, "results", paging)
	} else if !t.fence.Closed() {
		return list[hit](ctx, t, "/search.json", query, "results", paging)
	}
	inside, err := t.fenced(ctx, kit.StillFresh())
	for _, p := range inside {
		if p.Parent == nil && err == nil {
			var more []hit
			more, err = t.searchIn(ctx, p.ID, query, kit.Paging{Limit: paging.Offset + cmp.Or(paging.Limit, kit.DefaultCap+1)})
			hits = append(hits, more...)
		}
	}
	hits, cutErr := kit.Cut(paging, hits)
	return hits, cmp.Or(err, cutErr)
}

// searchText spells a query so that Redmine reads all of it, or refuses it:
// Redmine drops single characters, and all terms after the fifth.
func searchText(argument, query string) (string, error) {
	terms, err := searchTerms(argument, query)
	// Redmine's pattern for a quoted phrase consumes a space on each side, so two phrases need two spaces between them.
	if strings.Contains(query, `"`) {
		return strings.Join(terms, "  "), err
	}
	return strings.Join(terms, " "), err
}

func searchTerms(argument, query string) (terms []string, _ error) {
	const maxTerms = 5
	for i, part := range strings.Split(query, `"`) {
		words := strings.Fields(part)
		if i%2 == 1 && len(words) > 1 {
			words = []string{`"` + strings.TrimSpace(part) + `"`}
		}
		for _, word := range words {
			if first, size := utf8.DecodeRuneInString(word); size == len(word) && !unicode.Is(unicode.Han, first) {
				return nil, fmt.Errorf(`%s: Redmine skips single characters such as %q; leave it out, or put it into a "quoted phrase"`, argument, word)
			}
			if !slices.Contains(terms, word) {
				terms = append(terms, word)
			}
		}
	}
	if len(terms) == 0 {
		return nil, fmt.Errorf("%s: needs a word", argument)
	}
	if len(terms) > maxTerms {
		return nil, fmt.Errorf(`%s: has %d words, and Redmine reads only %d; keep the telling ones, or put a phrase in "quotes"`, argument, len(terms), maxTerms)
	}
	return terms, nil
}

type issueSearch struct {
	searchInput
	OpenOnly bool `json:"open_only,omitempty"`
}

// searchIssues returns whole issues, since a hit has its fields only as a
// sentence in the account's language.
func (t *tracker) searchIssues(ctx context.Context, in issueSearch) ([]issue, error) {
	query := url.Values{"issues": {"1"}}
	if in.OpenOnly {
		query.Set("open_issues", "1")
	}
	hits, err := t.search(ctx, in.searchInput, query, "issue")
	if err != nil {
		return nil, err
	}
	issues, err := t.issuesByID(ctx, kit.Each(hits, hit.identity))
	if !t.fence.HidesNotes || in.TitlesOnly {
		return issues, err
	}
	// Redmine searches private notes too, so a hit could tell what they say.
	terms, _ := searchTerms("query", in.Query)
	holdsAll := func(searched string) bool {
		return !slices.ContainsFunc(terms, func(term string) bool {
			return !strings.Contains(text.Fold(searched), text.Fold(strings.Trim(term, `"`)))
		})
	}
	return slices.DeleteFunc(issues, func(i issue) bool {
		public := fmt.Sprint(i.Subject, "\n", i.Description, "\n", i.CustomFields)
		if err != nil || holdsAll(public) {
			return false
		}
		var full fullIssue
		full, err = t.issue(ctx, i.ID, "journals")
		return !slices.ContainsFunc(full.Journals, func(j journal) bool { return !j.PrivateNotes && holdsAll(j.Notes) })
	}), err
}

type wikiHit struct {
	Project string `json:"project"`
	Title   string `json:"title"`
	Text    string `json:"text"`
}

func (t *tracker) searchWikiPages(ctx context.Context, in searchInput) ([]wikiHit, error) {
	hits, err := t.search(ctx, in, url.Values{"wiki_pages": {"1"}}, "wiki-page")
	if err != nil {
		return nil, err
	}
	pages := make([]wikiHit, len(hits))
	for i, h := range hits {
		// Only the link says where the page is.
		link, err := url.Parse(h.URL)
		if err != nil {
			return nil, err
		}
		project, title, _ := wikiLink(link)
		pages[i] = wikiHit{project, title, h.Description}
	}
	return pages, nil
}
