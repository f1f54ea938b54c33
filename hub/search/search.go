// Package search finds tools by keywords, sentences and names, offline.
//
// Ranking is BM25 over a tool's name, service, description and parameters.
// Each word of a query also stands for its synonyms and, where the catalogue
// does not know it, for what it was probably meant to be. A tool gains from
// its service's other matches, and one whose name is in the query, in any
// spelling, comes first. Equal scores keep the catalogue's order, so the same
// query always gives the same answer.
package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"speedwave/hub/catalog"
	"speedwave/hub/text"
)

// Detail says how much of each tool a result shows.
type Detail = string

// The levels of detail. WithDescriptions is enough to write a call. Without a level, the best matches have that one, and
// the others are brief.
const (
	NamesOnly        Detail = "names_only"
	WithDescriptions Detail = "with_descriptions"
	FullSchema       Detail = "full_schema"
	brief            Detail = "brief"
)

const (
	// DefaultLimit is the number of matches shown unless a query says otherwise.
	DefaultLimit  = 8
	maxQueryBytes = 100_000
)

// Query is the input of search_tools. Zero values mean the defaults.
type Query struct {
	// Query is words, a sentence, names, or a pattern with "*".
	Query   string `json:"query"`
	Service string `json:"service,omitempty"`
	Limit   int    `json:"limit,omitempty"`
	// IncludeDeferred set to false leaves only the tools that are shown without a search.
	IncludeDeferred *bool  `json:"include_deferred,omitempty"`
	DetailLevel     Detail `json:"detail_level,omitempty"`
}

// Index searches one snapshot. It is safe for concurrent use.
type Index struct {
	// Instructions go with a result that shows a service's tools. Those under "" are the project's, and go with each.
	Instructions map[string]string
	// Asks, if set, reports whether the user is asked about each call of a tool.
	Asks     func(*catalog.Tool) bool
	services []*catalog.Service
	tools    []*catalog.Tool
	corpus   func() *corpus
}

// New returns an index of the tools that visible accepts; nil accepts all.
// It is cheap: the work is done by the first search that needs it.
func New(snapshot *catalog.Snapshot, visible func(*catalog.Tool) bool) *Index {
	x := &Index{services: snapshot.Services}
	for _, service := range snapshot.Services {
		for _, tool := range service.Tools {
			if visible == nil || visible(tool) {
				x.tools = append(x.tools, tool)
			}
		}
	}
	x.corpus = sync.OnceValue(func() *corpus { return newCorpus(x.tools) })
	return x
}

// Search returns the text of the result of search_tools, at most MaxResult
// bytes of JSON. An error says what is wrong with the query.
func (x *Index) Search(q Query) ([]byte, error) {
	q, err := x.normalize(q)
	if err != nil {
		return nil, err
	}
	wanted := func(t *catalog.Tool) bool {
		return (q.Service == "" || t.Service == q.Service) && (q.IncludeDeferred == nil || *q.IncludeDeferred || !t.Deferred)
	}
	var found ranking
	if isPattern(q.Query) {
		found.best, found.total = matchPattern(x.tools, q.Query, wanted, q.Limit)
	}
	if found.total == 0 && q.Query != "*" {
		found = x.corpus().rank(q.Query, wanted, q.Limit)
	}
	return x.render(q, found), nil
}

// normalize checks a query and fills in its defaults.
func (x *Index) normalize(q Query) (Query, error) {
	q.Query, q.Service = strings.TrimSpace(q.Query), strings.TrimSpace(q.Service)
	switch {
	case q.Query == "" && q.Service == "":
		return q, errors.New(`query is empty; give words, a sentence, a tool's name, or "*" for everything`)
	case q.Query == "":
		q.Query = "*"
	case len(q.Query) > maxQueryBytes:
		return q, fmt.Errorf("query is longer than %d bytes; say in a sentence what the tool should do", maxQueryBytes)
	}
	switch {
	case q.Limit < 0:
		return q, fmt.Errorf("limit must be at least 1; leave it out for %d", DefaultLimit)
	case q.Limit == 0:
		q.Limit = DefaultLimit
	}
	switch level := strings.ToLower(strings.TrimSpace(q.DetailLevel)); level {
	case "", NamesOnly, WithDescriptions, FullSchema:
		q.DetailLevel = level
	default:
		return q, fmt.Errorf("detail_level %.40q is unknown; use %s, %s or %s", q.DetailLevel, NamesOnly, WithDescriptions, FullSchema)
	}
	var err error
	if q.Service != "" {
		q.Service, err = x.serviceNamed(q.Service)
	}
	return q, err
}

// serviceNamed accepts a worker's name or that of its object, in any spelling.
func (x *Index) serviceNamed(name string) (string, error) {
	for _, s := range x.services {
		if s.Name == name || s.Global == name {
			return s.Name, nil
		}
	}
	if len(x.services) == 0 {
		return "", fmt.Errorf("there is no service %.60q; %s", name, noWorkers)
	}
	typed := text.Squash(fmt.Sprintf("%.60s", name))
	distance := func(s *catalog.Service) int {
		known := text.Squash(s.Name)
		switch {
		case known == typed:
			return 0
		case len(typed) > 2 && len(known) > 2 && (strings.Contains(known, typed) || strings.Contains(typed, known)):
			return 1
		}
		return levenshtein.ComputeDistance(known, typed)
	}
	nearest := slices.MinFunc(x.services, func(a, b *catalog.Service) int { return distance(a) - distance(b) })
	if distance(nearest) == 0 {
		return nearest.Name, nil
	}
	return "", fmt.Errorf("there is no service %.60q; the nearest name is %q, or leave service out to search them all", name, nearest.Name)
}

// isPattern reports whether a query is a name with wildcards, such as redmine.list*.
func isPattern(query string) bool {
	return strings.Contains(query, "*") && !strings.ContainsAny(query, " \t\r\n")
}

// matchPattern returns the first limit of the wanted tools that fit, and how many do.
func matchPattern(tools []*catalog.Tool, pattern string, wanted func(*catalog.Tool) bool, limit int) (found []*catalog.Tool, total int) {
	parts := strings.Split(strings.ToLower(pattern), "*")
	first, last := parts[0], parts[len(parts)-1]
	middle := slices.DeleteFunc(parts[1:len(parts)-1], func(part string) bool { return part == "" })
	fits := func(name string) bool {
		rest, ok := strings.CutPrefix(strings.ToLower(name), first)
		for i := 0; ok && i < len(middle); i++ {
			_, rest, ok = strings.Cut(rest, middle[i])
		}
		return ok && strings.HasSuffix(rest, last)
	}
	for _, t := range tools {
		if wanted(t) && (pattern == "*" || fits(t.Path) || fits(t.Method) || fits(t.Name) || fits(t.Service+"."+t.Name)) {
			if total++; total <= limit {
				found = append(found, t)
			}
		}
	}
	return found, total
}
