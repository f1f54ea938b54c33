package redmine_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
	"speedwave/workers/redmine"
)

// site is a project of one test's own, in a real Redmine that other tests share.
type site struct {
	t          *testing.T
	url, key   string
	identifier string
	// Worker has the administrator's key, and the project as its default.
	kittest.Worker
}

type named struct {
	ID   int64
	Name string
}

func newSite(t *testing.T) site {
	s := site{t: t, url: os.Getenv("REDMINE_URL"), key: os.Getenv("REDMINE_API_KEY"), identifier: unique("p")}
	if s.url == "" {
		t.Skip("needs a real Redmine; run: scripts/with-redmine go test ./workers/redmine")
	}
	s.api(http.MethodPost, "/projects.json", `{"project":{"name":"Project %[1]s","identifier":%[1]q,"is_public":false}}`, s.identifier)
	s.Worker = s.worker(s.key)
	return s
}

func unique(prefix string) string { return prefix + strings.ToLower(rand.Text()[:10]) }

func (s site) env(key string) kit.Env {
	settings := map[string]string{"host_url": s.url, "default_project": s.identifier}
	return kit.Env{Name: "redmine", Settings: settings, Secrets: map[string]string{"api_key": key}}
}

func (s site) worker(key string) kittest.Worker {
	return kittest.Start(s.t, redmine.Definition(), s.env(key))
}

// api asks Redmine directly, to set a scene or to see what is really stored.
func (s site) api(method, path, body string, values ...any) []byte {
	s.t.Helper()
	request, err := http.NewRequest(method, s.url+path, bytes.NewReader(fmt.Appendf(nil, body, values...)))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Redmine-Api-Key": {s.key}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		s.t.Fatalf("%s %s: %s %s %v", method, path, response.Status, answer, err)
	}
	return answer
}

type account struct {
	ID    int64
	Login string
	Key   string `json:"api_key"`
}

// member adds an ordinary user to the project, in one of Redmine's default roles.
func (s site) member(firstname, role string) account {
	s.t.Helper()
	var reply struct {
		User  account
		Roles []named
	}
	decode := func(answer []byte) {
		if err := json.Unmarshal(answer, &reply); err != nil {
			s.t.Fatal(err)
		}
	}
	decode(s.api(http.MethodPost, "/users.json", `{"user":{"login":%[1]q,"firstname":%[2]q,"lastname":"Tester","mail":"%[1]s@example.com","generate_password":true}}`, unique("u"), firstname))
	decode(s.api(http.MethodGet, fmt.Sprintf("/users/%d.json", reply.User.ID), ""))
	decode(s.api(http.MethodGet, "/roles.json", ""))
	for _, candidate := range reply.Roles {
		if candidate.Name == role {
			s.api(http.MethodPost, "/projects/"+s.identifier+"/memberships.json", `{"membership":{"user_id":%d,"role_ids":[%d]}}`, reply.User.ID, candidate.ID)
		}
	}
	return reply.User
}

func (s site) issue(args string, values ...any) int64 {
	s.t.Helper()
	return kittest.Get[named](s.Worker, "createIssue", args, values...).ID
}

// succeeds makes a call and returns its result as JSON text.
func succeeds(w kittest.Worker, tool, args string, values ...any) string {
	unescape := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
	return unescape.Replace(string(kittest.Get[json.RawMessage](w, tool, args, values...)))
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in: %s", part, text)
		}
	}
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%s is in: %s", part, text)
	}
}
