// Package sample is a small issue tracker in memory, with invented data. It
// speaks enough of Redmine's REST API for the real Redmine worker, so that the
// demo and tests need no account. For what it lacks, it says so.
package sample

import (
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

type named struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

// envelope is the outer object of an answer.
type envelope map[string]any

// refusal is an answer that is no success.
type refusal struct {
	status int
	reason string
}

func lacks(what string) *refusal {
	return &refusal{http.StatusNotImplemented, "the sample tracker has no " + what + "; add a real Redmine for that"}
}

func notFound() *refusal { return &refusal{status: http.StatusNotFound} }

// endpoint returns the body of its answer, which is nil for "no content".
type endpoint func(*http.Request) (envelope, *refusal)

type tracker struct {
	key string

	mu          sync.Mutex
	issues      []*issue
	lastJournal int64
}

// Handler returns a tracker with one project, "speedwave", and a dozen issues.
// It accepts only apiKey, and forgets every change when the process ends.
func Handler(apiKey string) http.Handler {
	t := &tracker{key: apiKey, issues: seedIssues(time.Now())}
	t.lastJournal = int64(len(t.issues))
	mux := http.NewServeMux()
	for pattern, handle := range map[string]endpoint{
		"GET /issues.json":             t.listIssues,
		"GET /issues/{id}":             t.getIssue,
		"PUT /issues/{id}":             t.updateIssue,
		"POST /projects/1/issues.json": t.createIssue,
		"GET /search.json":             t.search,
		"GET /projects/1/search.json":  t.search,

		"GET /projects.json":               fixed("projects"),
		"GET /projects/{id}":               one("project", "speedwave"),
		"GET /projects/1/memberships.json": fixed("memberships"),
		"GET /projects/1/versions.json":    fixed("versions"),
		"GET /users.json":                  fixed("users"),
		"GET /users/{id}":                  one("user", "current"),

		"GET /issue_statuses.json":                     fixed("issue_statuses"),
		"GET /trackers.json":                           fixed("trackers"),
		"GET /enumerations/issue_priorities.json":      fixed("issue_priorities"),
		"GET /enumerations/time_entry_activities.json": fixed("time_entry_activities"),
		"GET /custom_fields.json":                      fixed("custom_fields"),

		"/": func(*http.Request) (envelope, *refusal) {
			return nil, lacks("time entries, wiki, attachments, relations or editable versions")
		},
	} {
		mux.Handle(pattern, t.serve(handle))
	}
	return http.MaxBytesHandler(mux, 1<<20)
}

func (t *tracker) serve(handle endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("X-Redmine-API-Key")), []byte(t.key)) != 1 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		body, refused := handle(r)
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		switch {
		case refused != nil:
			w.WriteHeader(refused.status)
			body = envelope{"errors": []string{refused.reason}}
		case body == nil:
			w.WriteHeader(http.StatusNoContent)
			return
		case r.Method == http.MethodPost:
			w.WriteHeader(http.StatusCreated)
		}
		_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
	}
}

// page cuts a list as Redmine does: 25 items by default and 100 at most.
func page[T any](r *http.Request, key string, all []T) envelope {
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	if limit < 1 {
		limit = 25
	}
	items := all[min(max(offset, 0), len(all)):]
	return envelope{key: append([]T{}, items[:min(limit, 100, len(items))]...), "total_count": len(all)}
}

func pathID(r *http.Request) string { return strings.TrimSuffix(r.PathValue("id"), ".json") }

// number returns 0, which is no record's id, for text that is no number.
func number(text string) int64 {
	id, _ := strconv.ParseInt(text, 10, 64)
	return id
}
