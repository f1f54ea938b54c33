package search

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/mcpwire"
	"speedwave/hub/text"
)

const (
	// MaxResult is the most bytes, and so characters, in a result.
	MaxResult = 40_000
	// The longest description, in characters, by level of detail.
	shortDescription = 1200
	fullDescription  = 8000
	briefDescription = 50
	// defaultSize is what a result without a level of detail aims at, in bytes.
	defaultSize = 2400
	// namesBudget bounds each list of services in a result, in bytes.
	namesBudget = 8000
	// noticeRoom is kept free for the notice.
	noticeRoom = 600

	noWorkers = "the project has no workers yet; add one with `speedwave worker add`"
)

// A match is one tool in a result.
type match struct {
	Tool          string          `json:"tool"`
	Service       string          `json:"service"`
	Description   *string         `json:"description,omitempty"` // present, even if empty, unless only names are shown
	Signature     string          `json:"signature,omitempty"`
	NeedsApproval bool            `json:"needs_approval,omitempty"`
	InputSchema   json.RawMessage `json:"inputSchema,omitempty"`
	OutputSchema  json.RawMessage `json:"outputSchema,omitempty"`
}

// A summary is the members of a result that follow its matches.
type summary struct {
	Total       int      `json:"total"`
	Notice      string   `json:"notice,omitempty"`
	Unavailable []string `json:"unavailable,omitempty"`
	Hint        string   `json:"hint,omitempty"`
	// Instructions are by service, and under "*" the project's.
	Instructions map[string]string `json:"instructions,omitempty"`
}

// render writes the matches one at a time, since it must stop at the one that does not fit.
func (x *Index) render(q Query, found ranking) []byte {
	best, whole := found.best, len(found.best)
	rest := summary{Total: found.total, Unavailable: x.unavailable(q.Service)}
	if found.total == 0 || found.poor {
		rest.Hint = x.hint(q, found.total)
	}
	if q.DetailLevel == "" {
		q.DetailLevel, whole = WithDescriptions, x.whole(found)
	}
	if rest.Instructions = map[string]string{}; x.Instructions[""] != "" {
		rest.Instructions["*"] = x.Instructions[""]
	}
	room := MaxResult - noticeRoom - len(mcpwire.JSON(rest))

	var matches [][]byte
	anyCut, reduced, untyped := false, false, false
	for i, tool := range best {
		level := q.DetailLevel
		if i >= whole {
			level = brief
		}
		encoded, cut := x.encodeMatch(tool, level)
		instructions := x.Instructions[tool.Service]
		if instructions != "" && rest.Instructions[tool.Service] == "" {
			room -= len(`,"instructions":`) + len(mcpwire.JSON([]string{tool.Service, instructions}))
		}
		// The best match is never lost to its own size.
		for _, less := range []Detail{WithDescriptions, NamesOnly} {
			if len(encoded) >= room && matches == nil {
				encoded, cut = x.encodeMatch(tool, less)
				reduced = true
			}
		}
		if room -= len(encoded) + len(","); room < 0 {
			break
		}
		untyped = untyped || i < whole && q.DetailLevel != NamesOnly && tool.Type == mcpwire.Read && tool.Result(len("unknown")+1) == "unknown"
		if matches, anyCut = append(matches, encoded), anyCut || cut; instructions != "" {
			rest.Instructions[tool.Service] = instructions
		}
	}

	var notices []string
	if len(matches) < len(best) {
		notices = append(notices, fmt.Sprintf("Only the first %d of %d matches fit in %d characters. Narrow the query, name a service, or lower detail_level.",
			len(matches), len(best), MaxResult))
	}
	if whole < len(matches) {
		notices = append(notices, briefNotice)
	}
	if untyped {
		notices = append(notices, "An unknown result may be an object around a list: read lists with paginate, and look at a small result before you rely on another shape.")
	}
	if reduced {
		notices = append(notices, "The first match is too large for this detail_level, so it is shown with less.")
	}
	if anyCut && q.DetailLevel == FullSchema {
		notices = append(notices, "A description that ends in … was cut.")
	} else if anyCut {
		notices = append(notices, "A description that ends in … was cut; full_schema shows more.")
	}
	rest.Notice = strings.Join(notices, " ")
	return slices.Concat([]byte(`{"matches":[`), bytes.Join(matches, []byte(",")), []byte("],"), mcpwire.JSON(rest)[len("{"):])
}

const briefNotice = "To call one that ends in …, first search for its name; one query takes several."

// whole returns how many of the matches are shown in full by default: the first, those that were named, and as many more
// as leave room for the rest in brief.
func (x *Index) whole(r ranking) (n int) {
	size := len(briefNotice)
	sizeOf := func(t *catalog.Tool, level Detail) int {
		encoded, _ := x.encodeMatch(t, level)
		return len(encoded)
	}
	inBrief := make([]int, len(r.best))
	for i, tool := range r.best {
		inBrief[i] = sizeOf(tool, brief)
		size += inBrief[i]
	}
	for ; n < len(r.best); n++ {
		if size += sizeOf(r.best[n], WithDescriptions) - inBrief[n]; size > defaultSize && n >= max(1, r.named) {
			break
		}
	}
	return n
}

// encodeMatch also reports whether it cut the description.
func (x *Index) encodeMatch(t *catalog.Tool, level Detail) (_ []byte, cut bool) {
	m := match{Tool: t.Path, Service: t.Service}
	if level == NamesOnly {
		return mcpwire.JSON(m), false
	}
	m.NeedsApproval = x.Asks != nil && x.Asks(t)
	description, limit := cmp.Or(t.Description, t.Title), shortDescription
	if level == brief {
		m.Description, m.Signature = new(text.Abridge(description, briefDescription)), t.Brief()
		return mcpwire.JSON(m), false
	}
	if level == FullSchema {
		limit, m.InputSchema, m.OutputSchema = fullDescription, t.InputSchema, t.OutputSchema
	}
	if level != FullSchema || len(description) > limit {
		whole := description
		description = text.Abridge(whole, limit)
		cut = len(whole) > limit && strings.HasSuffix(description, "…")
	}
	m.Description, m.Signature = &description, t.Signature()
	return mcpwire.JSON(m), cut
}

// unavailable names the workers whose tools may be missing or out of reach.
func (x *Index) unavailable(only string) []string {
	var names []string
	for _, s := range x.services {
		if s.State != control.Up && (only == "" || s.Name == only) {
			names = append(names, s.Name)
		}
	}
	return abridge(names)
}

func (x *Index) hint(q Query, total int) string {
	if len(x.services) == 0 {
		return "No tool matches: " + noWorkers + "."
	}
	names := make([]string, len(x.services))
	for i, s := range x.services {
		names[i] = s.Name
	}
	advice := `Try other words, or "*" with a service to list its tools.`
	if q.IncludeDeferred != nil && !*q.IncludeDeferred {
		advice = "Most tools are deferred, so leave include_deferred out."
	} else if q.Service != "" {
		advice = `Try other words, "*", or leave service out.`
	}
	finding := "No tool matches. "
	if total > 0 {
		finding = "No tool fits well; these share only a word with the query. "
	}
	return finding + advice + " Services: " + strings.Join(abridge(names), ", ")
}

// abridge ends a list that is past its budget with a count of the rest.
func abridge(names []string) []string {
	size := 0
	for i, name := range names {
		if size += len(name) + len(`"",`); size > namesBudget {
			return append(names[:i], fmt.Sprintf("and %d more", len(names)-i))
		}
	}
	return names
}
