package sample_test

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
	"speedwave/workers/redmine"
	"speedwave/workers/redmine/sample"
)

func env(t *testing.T, key string) kit.Env {
	server := httptest.NewServer(sample.Handler("sample-key"))
	t.Cleanup(server.Close)
	return kit.Env{Settings: map[string]string{"host_url": server.URL, "default_project": "speedwave"}, Secrets: map[string]string{"api_key": key}}
}

func start(t *testing.T) kittest.Worker {
	return kittest.Start(t, redmine.Definition(), env(t, "sample-key"))
}

type issue struct {
	ID                   int64
	Subject, Description string
	Status               struct{ Name string }
	AssignedTo           struct{ Name string } `json:"assigned_to"`
	Journals             []struct{ Notes string }
}

func TestEveryIssueIsLabelledAndSomeHoldPersonalData(t *testing.T) {
	worker := start(t)
	ids := kittest.Get[[]int64](worker, "listIssueIds", `{"project":"speedwave","status":"all"}`)
	var all string
	for _, id := range ids {
		found := worker.Call("getIssue", `{"id":%d}`, id).Value
		if !strings.Contains(string(found), "Sample data") {
			t.Errorf("not labelled: %s", found)
		}
		all += string(found)
	}
	for _, value := range []string{"customer1@example.com", "+1 202-555-0142", "4111 1111 1111 1111"} {
		if len(ids) != 12 || !strings.Contains(all, value) {
			t.Errorf("%d issues, want 12 with %q among them", len(ids), value)
		}
	}
}

func TestFilters(t *testing.T) {
	worker := start(t)
	tomorrow := time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)
	for args, want := range map[string][]int64{
		`{}`:                                          {10, 9, 8, 7, 6, 5, 4, 3, 2, 1},
		`{"status":"closed"}`:                         {12, 11},
		`{"status":"resolved"}`:                       {7},
		`{"tracker":"bug","assignee":"me"}`:           {7, 2, 1},
		`{"assignee":"none"}`:                         {10, 6, 3},
		`{"assignee":"tester"}`:                       {5},
		`{"version":"1.1","order":"asc"}`:             {3, 6, 9},
		`{"category":"billing","offset":2}`:           {3, 2},
		`{"subject":"INVOICE"}`:                       {7, 3},
		`{"sort":"priority","limit":2}`:               {2, 9},
		`{"created_from":"` + tomorrow + `"}`:         {},
		`{"updated_to":"` + tomorrow + `","limit":1}`: {10},
	} {
		if got := kittest.Get[[]int64](worker, "listIssueIds", "%s", args); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", args, got, want)
		}
	}
	if got := kittest.Get[[]issue](worker, "searchIssues", `{"query":"\"call back\" card"}`); len(got) != 1 || got[0].ID != 2 {
		t.Errorf("search: got %+v, want issue 2", got)
	}
}

func TestIssuesCanBeCreatedChangedAndDiscussed(t *testing.T) {
	worker := start(t)
	created := kittest.Get[issue](worker, "createIssue", `{"subject":"Try it","tracker":"Feature","assignee":"Sample Tester","due_date":"2030-01-31"}`)
	if created.ID != 13 || created.AssignedTo.Name != "Sample Tester" {
		t.Errorf("created %+v", created)
	}
	kittest.Get[issue](worker, "updateIssue", `{"id":13,"status":"Closed","assignee":"","notes":"Done"}`)
	kittest.Get[any](worker, "commentIssue", `{"id":13,"notes":"Thanks","private":true}`)
	worker.Fail("updateIssue", `{"id":13,"subject":"","notes":"Lost"}`)
	got := kittest.Get[issue](worker, "getIssue", `{"id":13}`)
	if got.Subject != "Try it" || got.Status.Name != "Closed" || got.AssignedTo.Name != "" || len(got.Journals) != 2 || got.Journals[1].Notes != "Thanks" {
		t.Errorf("got %+v", got)
	}
}

func TestPeopleAndEnumerations(t *testing.T) {
	worker := start(t)
	for tool, want := range map[string]string{
		"getCurrentUser": "developer@example.com", "listUsers": "support@example.com", "listMembers": "Sample Tester",
		"listProjects": "sample data", "getProject": "Billing", "listCategories": "Sign-in", "listVersions": "1.1",
		"listStatuses": `"Closed","is_closed":true`, "listTrackers": "Bug", "listPriorities": `"Normal","is_default":true`, "listActivities": "Design",
	} {
		if got := worker.Call(tool, `{}`); !strings.Contains(string(got.Value), want) {
			t.Errorf("%s: got %s %v, want %s in it", tool, got.Value, got.Content, want)
		}
	}
}

func TestWhatIsLackingIsNamed(t *testing.T) {
	worker := start(t)
	for tool, args := range map[string]string{
		"listTimeEntries": `{}`, "createTimeEntry": `{"hours":1}`, "getWikiPage": `{"title":"Home"}`, "searchWikiPages": `{"query":"home"}`,
		"createRelation": `{"issue":1,"to":2}`, "addAttachment": `{"issue":1,"filename":"a","content":"b"}`,
		"listIssueIds": `{"parent":1}`, "updateIssue": `{"id":2,"parent":1}`,
	} {
		if got := worker.Call(tool, "%s", args); !got.IsError || !strings.Contains(got.Content[0].Text, "the sample tracker has no") || got.Meta.Outcome != "" {
			t.Errorf("%s: got %+v", tool, got)
		}
	}
}

func TestOnlyItsKeyIsAccepted(t *testing.T) {
	if err := redmine.Definition().Check(t.Context(), env(t, "sample-key")); err != nil {
		t.Error(err)
	}
	if err := redmine.Definition().Check(t.Context(), env(t, "another-key")); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("got %v", err)
	}
}
