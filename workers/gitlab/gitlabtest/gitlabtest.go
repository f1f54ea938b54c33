// Package gitlabtest is a stand-in for GitLab's REST API, for tests. It follows GitLab's source and documentation, and
// has never been compared with a running GitLab.
//
// It serves one project in a subgroup, under a sub-path, and remembers changes. It is stricter than GitLab in one way:
// a parameter that it does not know for an endpoint is an error, where GitLab would ignore it.
package gitlabtest

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// What the stand-in holds at first.
const (
	// SubPath follows the server's address in the worker's host_url.
	SubPath = "/gitlab"
	// Token is the only one that is accepted.
	Token = "stand-in-token"
	// Project has the id 7.
	Project = "group/sub/app"
	// Title is that of merge request 1, which has an approval, a failed pipeline and an unresolved thread.
	Title = "Retry uploads that time out"
)

//go:embed project.json
var sample []byte

// A Record is a JSON object of the API.
type Record = map[string]any

// A Request is one that the stand-in has received.
type Request struct {
	Method string
	// Params are those of the query and the JSON body together.
	Params Record
}

// Server is the stand-in, as an http.Handler.
type Server struct {
	*http.ServeMux

	mu sync.Mutex
	// lists holds the records under the path that lists them, from after the project.
	lists    map[string][]Record
	requests []Request
	old      bool
}

// New returns a stand-in with its sample project.
func New() *Server {
	s := &Server{ServeMux: http.NewServeMux()}
	if err := json.Unmarshal(sample, &s.lists); err != nil {
		panic(err)
	}
	for _, e := range endpoints() {
		method, path, _ := strings.Cut(e.route, " ")
		s.HandleFunc(method+" "+SubPath+"/api/v4"+path, func(w http.ResponseWriter, r *http.Request) { s.serve(e, w, r) })
	}
	return s
}

// NewOld returns a stand-in that plays GitLab 15.0.
func NewOld() *Server {
	s := New()
	s.old = true
	delete(s.lists["merge_requests"][0], "detailed_merge_status")
	return s
}

// Requests returns the authorised requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Set replaces a list, such as "merge_requests" or "merge_requests/1/diffs".
func (s *Server) Set(list string, records []Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lists[list] = records
}

// An endpoint is one route of the API.
type endpoint struct {
	route string
	// params are the parameters that the stand-in knows; ! marks a required one.
	params string
	handle func(*call)
}

// A call is a request being answered.
type call struct {
	*Server
	w      http.ResponseWriter
	r      *http.Request
	params Record
	// path is unescaped, from after the project if there is one.
	path string
}

func (s *Server) serve(e endpoint, w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &call{Server: s, w: w, r: r, params: Record{}}
	if r.Header.Get("Private-Token") != Token && r.Header.Get("Authorization") != "Bearer "+Token {
		c.fail(http.StatusUnauthorized, "401 Unauthorized")
		return
	}
	var body Record
	_ = json.NewDecoder(r.Body).Decode(&body) // a request may have none
	maps.Copy(c.params, body)
	for name, values := range r.URL.Query() {
		c.params[strings.TrimSuffix(name, "[]")] = strings.Join(values, ",")
	}
	s.requests = append(s.requests, Request{r.Method, maps.Clone(c.params)})

	project := r.PathValue("id")
	c.path = strings.TrimPrefix(r.URL.Path, SubPath+"/api/v4/")
	c.path = strings.TrimPrefix(c.path, "projects/"+project+"/")
	switch problem := e.check(c.params); {
	case project != "" && project != Project && project != "7":
		c.fail(http.StatusNotFound, "404 Project Not Found")
	case problem != "":
		c.reply(http.StatusBadRequest, Record{"error": problem})
	case r.PathValue("iid") != "" && c.parent() == nil:
		c.fail(http.StatusNotFound, "404 Not found")
	default:
		e.handle(c)
	}
}

func (e endpoint) check(params Record) string {
	known := []string{"page", "per_page"}
	for param := range strings.FieldsSeq(e.params) {
		name, required := strings.CutSuffix(param, "!")
		if required && (params[name] == nil || params[name] == "") {
			return name + " is missing"
		}
		known = append(known, name)
	}
	for name := range params {
		if !slices.Contains(known, name) {
			return name + " is unknown"
		}
	}
	return ""
}

func (c *call) reply(status int, body any) {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_ = json.NewEncoder(c.w).Encode(body) // the caller may have gone
}

func (c *call) fail(status int, message any) { c.reply(status, Record{"message": message}) }

func (c *call) number(param string, fallback int) int {
	if n, err := strconv.Atoi(fmt.Sprint(c.params[param])); err == nil {
		return n
	}
	return fallback
}

func (c *call) find(list, key string, value any) Record {
	for _, record := range c.lists[list] {
		if fmt.Sprint(record[key]) == fmt.Sprint(value) {
			return record
		}
	}
	return nil
}

// where returns the records of the path that pass a test.
func (c *call) where(passes func(Record) bool) []Record {
	return slices.DeleteFunc(slices.Clone(c.lists[c.path]), func(record Record) bool { return !passes(record) })
}

// parent returns the merge request or issue in the path.
func (c *call) parent() Record {
	list, _, _ := strings.Cut(c.path, "/")
	return c.find(list, "iid", c.r.PathValue("iid"))
}

// found answers with a record, or with 404 for none.
func (c *call) found(status int, record Record) {
	if record == nil {
		c.fail(http.StatusNotFound, "404 Not found")
		return
	}
	c.reply(status, record)
}

// paginate answers with one page, and the headers of offset pagination.
func (c *call) paginate(all []Record) {
	page, size := c.number("page", 1), min(c.number("per_page", 20), 100)
	header := c.w.Header()
	if page*size < len(all) {
		header.Set("X-Next-Page", strconv.Itoa(page+1))
		c.linkNext("page", strconv.Itoa(page+1))
	}
	if len(all) <= 10_000 {
		header.Set("X-Total", strconv.Itoa(len(all)))
	}
	c.reply(http.StatusOK, append([]Record{}, all[min((page-1)*size, len(all)):min(page*size, len(all))]...))
}

func (c *call) linkNext(param, value string) {
	query := c.r.URL.Query()
	query.Set(param, value)
	c.w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.r.Host, c.r.URL.EscapedPath(), query.Encode()))
}
