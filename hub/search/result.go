package search

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/text"
)

const (
	// MaxResult is the most bytes, and so characters, in a result.
	MaxResult = 40_000
	// The longest description, in characters, by level of detail.
	shortDescription = 1200
	fullDescription  = 8000
	// namesBudget bounds each list of services in a result, in bytes.
	namesBudget = 8000
	// noticeRoom is kept free for the total and the notice.
	noticeRoom = 600

	noWorkers = "the project has no workers yet; add one with `speedwave worker add`"
)

// render writes the result by hand, since it must know the size as it goes.
func (x *Index) render(q Query, best []*catalog.Tool, total int) []byte {
	tail := x.appendUnavailable(nil, q.Service)
	if total == 0 {
		tail = appendMember(tail, "hint", x.hint(q))
	}
	room := MaxResult - noticeRoom - len(tail)

	b := append(make([]byte, 0, 4096), `{"matches":[`...)
	shown, anyCut, reduced := 0, false, false
	for _, tool := range best {
		start := len(b)
		if shown > 0 {
			b = append(b, ',')
		}
		var cut bool
		b, cut = appendMatch(b, tool, q.DetailLevel)
		if len(b) > room && shown == 0 {
			// The best match is never lost to its own size.
			reduced = true
			if b, cut = appendMatch(b[:start], tool, WithDescriptions); len(b) > room {
				b, cut = appendMatch(b[:start], tool, NamesOnly)
			}
		}
		if len(b) > room {
			b = b[:start]
			break
		}
		shown, anyCut = shown+1, anyCut || cut
	}
	b = strconv.AppendInt(append(b, `],"total":`...), int64(total), 10)

	var notices []string
	if shown < len(best) {
		notices = append(notices, fmt.Sprintf("Only the first %d of %d matches fit in %d characters. Narrow the query, name a service, or lower detail_level.",
			shown, len(best), MaxResult))
	}
	if reduced {
		notices = append(notices, "The first match is too large for this detail_level, so it is shown with less.")
	}
	if anyCut && q.DetailLevel == FullSchema {
		notices = append(notices, "A description that ends in … was cut.")
	} else if anyCut {
		notices = append(notices, "A description that ends in … was cut; full_schema shows more.")
	}
	if notices != nil {
		b = appendMember(b, "notice", strings.Join(notices, " "))
	}
	return append(append(b, tail...), '}')
}

// appendMatch also reports whether it cut the description.
func appendMatch(b []byte, t *catalog.Tool, level Detail) (_ []byte, cut bool) {
	b = appendString(append(b, `{"tool":`...), t.Path)
	b = appendMember(b, "service", t.Service)
	if level == NamesOnly {
		return append(b, '}'), false
	}
	description, limit := t.Description, shortDescription
	if description == "" {
		description = t.Title
	}
	if level == FullSchema {
		limit = fullDescription
	}
	if level != FullSchema || len(description) > limit {
		whole := description
		description = text.Abridge(whole, limit)
		cut = len(whole) > limit && strings.HasSuffix(description, "…")
	}
	b = appendMember(b, "description", description)
	b = appendMember(b, "signature", t.Signature())
	if level == FullSchema {
		b = appendSchema(b, "inputSchema", t.InputSchema)
		b = appendSchema(b, "outputSchema", t.OutputSchema)
	}
	return append(b, '}'), cut
}

// appendUnavailable names the workers whose tools may be missing or out of reach.
func (x *Index) appendUnavailable(b []byte, only string) []byte {
	var names []string
	for _, s := range x.services {
		if s.State != control.Up && (only == "" || s.Name == only) {
			names = append(names, s.Name)
		}
	}
	if names == nil {
		return b
	}
	b = append(b, `,"unavailable":[`...)
	for _, name := range abridge(names) {
		b = append(appendString(b, name), ',')
	}
	b[len(b)-1] = ']'
	return b
}

func (x *Index) hint(q Query) string {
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
	return "No tool matches. " + advice + " Services: " + strings.Join(abridge(names), ", ")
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

func appendName(b []byte, name string) []byte {
	return append(append(append(b, `,"`...), name...), `":`...)
}

func appendMember(b []byte, name, text string) []byte {
	return appendString(appendName(b, name), text)
}

func appendString(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // invalid UTF-8 becomes U+FFFD
	return b
}

func appendSchema(b []byte, name string, schema []byte) []byte {
	compact := jsontext.Value(schema).Clone()
	if compact.Compact() != nil {
		return b // the tool has none
	}
	return append(appendName(b, name), compact...)
}
