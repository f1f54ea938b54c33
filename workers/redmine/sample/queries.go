package sample

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

func (t *tracker) listIssues(r *http.Request) (envelope, *refusal) {
	query := r.URL.Query()
	var selected []issue
issues:
	for _, candidate := range t.issues {
		for _, field := range query["f[]"] {
			match, refused := candidate.matches(field, query.Get("op["+field+"]"), query["v["+field+"][]"])
			if refused != nil {
				return nil, refused
			}
			if !match {
				continue issues
			}
		}
		listed := *candidate
		listed.Journals = nil
		selected = append(selected, listed)
	}
	column, _, _ := strings.Cut(query.Get("sort"), ":")
	slices.SortFunc(selected, func(a, b issue) int {
		byColumn := strings.Compare(a.date(column), b.date(column))
		if l, isLink := a.links()[column+"_id"]; isLink {
			byColumn = cmp.Compare(l.field.ID, b.links()[column+"_id"].field.ID)
		}
		return cmp.Or(byColumn, cmp.Compare(a.ID, b.ID))
	})
	if !strings.HasSuffix(query.Get("sort"), ":asc") {
		slices.Reverse(selected)
	}
	return page(r, "issues", selected), nil
}

func (i *issue) date(field string) string {
	return map[string]string{"created_on": i.CreatedOn, "updated_on": i.UpdatedOn, "due_date": i.DueDate}[field]
}

// matches applies one filter in Redmine's long form.
func (i *issue) matches(field, operator string, values []string) (bool, *refusal) {
	first, last := "", ""
	if len(values) > 0 {
		first, last = values[0], values[len(values)-1]
	}
	l, isLink := i.links()[field]
	if isLink && first == "me" {
		return l.field.ID == me().ID, nil
	}
	date := i.date(field)
	switch {
	case operator == "*":
		return true, nil
	case operator == "o" || operator == "c":
		return (i.Status.ID == closedStatus) == (operator == "c"), nil
	case isLink && (operator == "=" || operator == "!*"):
		return l.field.ID == number(first), nil
	case field == "issue_id":
		return slices.ContainsFunc(strings.Split(first, ","), func(id string) bool { return number(id) == i.ID }), nil
	case field == "subject":
		return containsAll(i.Subject, first), nil
	case operator == ">=" || operator == "<=" || operator == "><":
		// A bound that is a day takes in the whole of it.
		return date != "" && (operator == "<=" || date >= first) && (operator == ">=" || date[:min(len(date), len(last))] <= last), nil
	}
	return false, lacks("filter " + field)
}

type hit struct {
	ID   int64  `json:"id"`
	Type string `json:"type"`
}

func (t *tracker) search(r *http.Request) (envelope, *refusal) {
	if r.FormValue("wiki_pages") != "" {
		return nil, lacks("wiki")
	}
	var hits []hit
	for _, candidate := range slices.Backward(t.issues) {
		texts := []string{candidate.Subject}
		if r.FormValue("titles_only") == "" {
			texts = append(texts, candidate.Description)
			for _, note := range candidate.Journals {
				texts = append(texts, note.Notes)
			}
		}
		excluded := r.FormValue("open_issues") != "" && candidate.Status.ID == closedStatus
		if !excluded && containsAll(strings.Join(texts, "\n"), r.FormValue("q")) {
			hits = append(hits, hit{candidate.ID, "issue"})
		}
	}
	return page(r, "results", hits), nil
}

// containsAll reports whether text has each word and quoted phrase of query, in any case.
func containsAll(text, query string) bool {
	text = strings.ToLower(text)
	for i, part := range strings.Split(strings.ToLower(query), `"`) {
		terms := strings.Fields(part)
		if i%2 == 1 {
			terms = []string{part}
		}
		if slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(text, term) }) {
			return false
		}
	}
	return true
}
