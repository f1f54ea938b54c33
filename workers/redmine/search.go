package redmine

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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
	endpoint := "/search.json"
	if project.ID != 0 {
		endpoint = fmt.Sprintf("/projects/%d/search.json", project.ID)
		query.Set("scope", "subprojects")
	}
	query.Set("q", text)
	if in.TitlesOnly {
		query.Set("titles_only", "1")
	}
	hits, err := list[hit](ctx, t, endpoint, query, "results", in.Paging)
	return slices.DeleteFunc(hits, func(h hit) bool { return !strings.HasPrefix(h.Type, typePrefix) }), err
}

// searchText spells a query so that Redmine reads all of it, or refuses it:
// Redmine drops single characters, and all terms after the fifth.
func searchText(argument, query string) (string, error) {
	const maxTerms = 5
	var terms []string
	for i, part := range strings.Split(query, `"`) {
		words := strings.Fields(part)
		if i%2 == 1 && len(words) > 1 {
			words = []string{`"` + strings.TrimSpace(part) + `"`}
		}
		for _, word := range words {
			if first, size := utf8.DecodeRuneInString(word); size == len(word) && !unicode.Is(unicode.Han, first) {
				return "", fmt.Errorf(`%s: Redmine skips single characters such as %q; leave it out, or put it into a "quoted phrase"`, argument, word)
			}
			if !slices.Contains(terms, word) {
				terms = append(terms, word)
			}
		}
	}
	if len(terms) == 0 {
		return "", fmt.Errorf("%s: needs a word", argument)
	}
	if len(terms) > maxTerms {
		return "", fmt.Errorf(`%s: has %d words, and Redmine reads only %d; keep the telling ones, or put a phrase in "quotes"`, argument, len(terms), maxTerms)
	}
	// Redmine's pattern for a quoted phrase consumes a space on each side, so two phrases need two spaces between them.
	if strings.Contains(query, `"`) {
		return strings.Join(terms, "  "), nil
	}
	return strings.Join(terms, " "), nil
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
	var issues []issue
	for chunk := range slices.Chunk(hits, pageLimit) {
		ids := kit.Each(chunk, func(h hit) string { return decimal(h.ID) })
		s := newSelection(named{})
		s.where("issue_id", "=", strings.Join(ids, ","))
		page, _, err := getPage[issue](ctx, t, "/issues.json", s.query, "issues", 0, pageLimit)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(page, func(a, b issue) int { return slices.Index(ids, decimal(a.ID)) - slices.Index(ids, decimal(b.ID)) })
		issues = append(issues, page...)
	}
	return issues, nil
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
