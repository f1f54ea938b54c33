package redmine_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"speedwave/workers/kit/kittest"
	"speedwave/workers/redmine"
)

func TestAnIssueFromCreationToClosing(t *testing.T) {
	s := newSite(t)
	developer := s.member("Zażółć", "Developer")
	s.api(http.MethodPost, "/projects/"+s.identifier+"/issue_categories.json", `{"issue_category":{"name":"Back end"}}`)
	succeeds(s.Worker, "createVersion", `{"name":"1.0"}`)
	parent := s.issue(`{"subject":"Parent"}`)
	id := s.issue(`{"subject":"Błąd <b> & \"x\"","description":"one\ntwo","tracker":"feature","priority":" HIGH ","assignee":"zażółć tester",
		"version":"1.0","category":"back  end","parent":%d,"start_date":"2030-1-2","due_date":"2030-02-03","estimated_hours":1.333,"done_ratio":30,
		"custom_fields":{"customer":"Acme","Platforms":["macOS","Linux"],"Regression":true}}`, parent)

	contains(t, string(s.api(http.MethodGet, fmt.Sprintf("/issues/%d.json", id), "")),
		`"name":"Feature"`, `"name":"High"`, fmt.Sprintf(`"assigned_to":{"id":%d`, developer.ID), `"name":"1.0"`, `"name":"Back end"`,
		`"start_date":"2030-01-02"`, `"value":"Acme"`, `"name":"Regression","value":"1"`, `"Linux"`)
	contains(t, succeeds(s.Worker, "getIssue", `{"id":%d}`, parent), fmt.Sprintf(`"children":[{"id":%d,"subject":"Błąd <b> & \"x\""}]`, id), `"description":""`, `"journals":[`)

	contains(t, succeeds(s.Worker, "commentIssue", `{"id":%d,"notes":"First\nnote","private":true}`, id), `"notes":"First\nnote"`, `"private_notes":true`)
	closed := succeeds(s.Worker, "updateIssue", `{"id":%d,"status":"closed","assignee":"","version":"none","parent":"","due_date":"","estimated_hours":0,"notes":"Done",
		"custom_fields":{"Customer":null,"Platforms":[]}}`, id)
	contains(t, string(s.api(http.MethodGet, fmt.Sprintf("/issues/%d.json", id), "")), `"estimated_hours":null`)
	contains(t, closed, `"name":"Closed","is_closed":true`, `"closed_on"`, `"name":"Back end"`)
	for _, cleared := range []string{"assigned_to", "fixed_version", "parent", "due_date", "Acme", "Linux"} {
		lacks(t, closed, cleared)
	}
	contains(t, succeeds(s.Worker, "getIssue", `{"id":%d}`, id), `"notes":"Done"`, `"name":"status_id"`, `"relations":[]`)
	lacks(t, succeeds(s.Worker, "getIssue", `{"id":%d,"include":["relations"]}`, id), "Done")

	other := newSite(t)
	contains(t, succeeds(s.Worker, "updateIssue", `{"id":%d,"project":"project %s"}`, id, other.identifier), other.identifier)
}

func TestFiltersTakeNames(t *testing.T) {
	s := newSite(t)
	developer := s.member("Filter", "Developer")
	succeeds(s.Worker, "createVersion", `{"name":"Sprint 1"}`)
	a := s.issue(`{"subject":"!a|b","tracker":"Bug","priority":"Urgent","assignee":%q,"due_date":"2040-05-05","custom_fields":{"Customer":"Acme","Platforms":["Linux","macOS"]}}`, developer.Login)
	b := s.issue(`{"subject":"Second","description":"a rare zebra crossing","tracker":"Support","version":"Sprint 1"}`)
	c := s.issue(`{"subject":"Third","parent":%d}`, b)
	d := s.issue(`{"subject":"Fourth zebra"}`)
	succeeds(s.Worker, "updateIssue", `{"id":%d,"status":"Rejected"}`, d)
	for args, want := range map[string][]int64{
		`{}`: {c, b, a},
		`{"project":"` + strings.ToUpper(s.identifier) + `","status":"all","order":"asc"}`: {a, b, c, d},
		`{"status":"closed"}`:                                  {d},
		`{"status":"Closed"}`:                                  {},
		`{"status":"new","limit":1,"offset":1}`:                {b},
		`{"tracker":"support"}`:                                {b},
		`{"priority":"urgent","author":"me"}`:                  {a},
		`{"sort":"priority"}`:                                  {a, c, b},
		`{"assignee":"` + developer.Login + `@example.com"}`:   {a},
		`{"project":"*","assignee":"` + developer.Login + `"}`: {a},
		`{"assignee":"none"}`:                                  {c, b},
		`{"version":"sprint 1"}`:                               {b},
		fmt.Sprintf(`{"parent":%d}`, b):                        {c},
		`{"subject":"!a|b"}`:                                   {a},
		`{"due_from":"2040-05-05","due_to":"2040-05-05"}`:      {a},
		`{"created_to":"2001-01-01"}`:                          {},
		`{"updated_from":"` + time.Now().Add(-time.Hour).In(time.FixedZone("", 5*3600)).Format(time.RFC3339) + `"}`: {c, b, a},
		`{"custom_fields":{"Customer":"Acme","Platforms":"macOS"}}`:                                                 {a},
		`{"custom_fields":{"Customer":null}}`:                                                                       {c, b},
	} {
		if got := kittest.Get[[]int64](s.Worker, "listIssueIds", "%s", args); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", args, got, want)
		}
	}
	if got := kittest.Get[int](s.Worker, "countIssues", `{"status":"all"}`); got != 4 {
		t.Errorf("counted %d, want 4", got)
	}
	for args, want := range map[string][]named{
		`{"query":"zebra"}`:                    {{ID: d}, {ID: b}},
		`{"query":"zebra","open_only":true}`:   {{ID: b}},
		`{"query":"zebra","titles_only":true}`: {{ID: d}},
		`{"query":"\"crossing zebra\""}`:       {},
	} {
		got := kittest.Get[[]named](s.Worker, "searchIssues", "%s", args)
		if len(got) != len(want) || slices.ContainsFunc(want, func(n named) bool { return !slices.Contains(got, n) }) {
			t.Errorf("%s: got %v, want %v", args, got, want)
		}
	}
	contains(t, s.Fail("listIssueIds", `{"custom_fields":{"Regression":true}}`), `does not filter by "Regression"`)
	contains(t, s.Fail("countIssues", `{"custom_fields":{"Regression":true}}`), `does not filter by "Regression"`)
}

func TestListsSpanPages(t *testing.T) {
	s := newSite(t)
	// A copy brings the subtasks along, which is much quicker than creating each.
	parent := s.issue(`{"subject":"Parent"}`)
	for range 12 {
		s.issue(`{"subject":"Child","parent":%d}`, parent)
	}
	for range 7 {
		s.api(http.MethodPost, "/projects/"+s.identifier+"/issues.json", `{"copy_from":%d,"copy_subtasks":"1","issue":{}}`, parent)
	}
	ids := kittest.Get[[]int64](s.Worker, "listIssueIds", `{"project":%q,"order":"asc"}`, s.identifier)
	if len(slices.Compact(slices.Clone(ids))) != 104 || !slices.IsSorted(ids) {
		t.Fatalf("got %v, want 104 ids in order", ids)
	}
	if got := kittest.Get[[]int64](s.Worker, "listIssueIds", `{"order":"asc","offset":98,"limit":4}`); !slices.Equal(got, ids[98:102]) {
		t.Errorf("got %v, want %v", got, ids[98:102])
	}
}

func TestMistakesAreExplained(t *testing.T) {
	s := newSite(t)
	s.member("Twin", "Developer")
	twin := s.member("Twin", "Developer")
	id := s.issue(`{"subject":"Untouched"}`)
	for _, test := range []struct{ tool, args, want string }{
		{"listIssueIds", `{"status":"Done"}`, `status: unknown "Done"; valid: New, In Progress, Resolved, Feedback, Closed, Rejected; or open, closed, all`},
		{"listIssueIds", `{"priority":999}`, `priority: unknown "999"; valid: Low, Normal`},
		{"listIssueIds", `{"project":"../admin"}`, `project: unknown "../admin"; valid: `},
		{"listIssueIds", `{"project":"*","category":"x"}`, "category: belongs to a project"},
		{"listIssueIds", `{"due_to":"01/02/2030"}`, `due_to: "01/02/2030" is not a date in the form YYYY-MM-DD`},
		{"searchIssues", `{"query":"aa bb cc dd ee ff"}`, "query: has 6 words"},
		{"searchIssues", `{"query":" "}`, "query: needs a word"},
		{"searchIssues", `{"query":"sprint 3"}`, `query: Redmine skips single characters such as "3"`},
		{"getIssue", `{"id":2005000002}`, "issue #2005000002: Redmine answered 404"},
		{"createIssue", `{"subject":""}`, "Subject cannot be blank"},
		{"createIssue", `{"subject":"x","tracker":"Epic"}`, `tracker: unknown "Epic"; valid: Bug, Feature, Support`},
		{"createIssue", `{"subject":"x","assignee":"Nobody"}`, `assignee: unknown "Nobody"; pass the id of one of the nearest, [{"id":`},
		{"createIssue", `{"subject":"x","assignee":"Twin Tester"}`, fmt.Sprintf(`{"id":%d,"person":"Twin Tester"}]; listMembers tells them apart`, twin.ID)},
		{"createIssue", `{"subject":"x","custom_fields":{"Colour":"red"}}`, `custom_fields: unknown "Colour"; valid: Customer, Platforms, Regression`},
		{"createIssue", `{"subject":"x","custom_fields":{"Platforms":["BeOS"]}}`, `Platforms is not included in the list; custom_fields.Platforms: unknown "BeOS"; valid: Linux, macOS, Windows`},
		{"createIssue", `{"subject":"x","custom_fields":{"Customer":9007199254740993}}`, "pass it as a string"},
		{"updateIssue", fmt.Sprintf(`{"id":%d}`, id), "nothing to change"},
		{"commentIssue", fmt.Sprintf(`{"id":%d,"notes":" "}`, id), "notes: is empty"},
	} {
		contains(t, s.Fail(test.tool, "%s", test.args), test.want)
	}
	if got := kittest.Get[[]int64](s.Worker, "listIssueIds", `{"status":"all"}`); !slices.Equal(got, []int64{id}) {
		t.Errorf("a refused call left issues behind: %v", got)
	}
}

func TestIgnoredChangesAreReported(t *testing.T) {
	s := newSite(t)
	reporter := s.worker(s.member("Only", "Reporter").Key)
	id := s.issue(`{"subject":"Before"}`)

	result := reporter.Call("updateIssue", `{"id":%d,"subject":"After","notes":"Renamed"}`, id)
	if !result.IsError || result.Meta.Outcome != "done" || result.Meta.Retryable {
		t.Fatalf("got %+v", result)
	}
	contains(t, result.Content[0].Text, `Redmine ignored subject (it is "Before")`, "The rest was saved")
	contains(t, reporter.Fail("createIssue", `{"subject":"Born closed","status":"Closed"}`), "was created", `ignored status (it is "New")`)

	s.issue(`{"subject":"Open subtask","parent":%d}`, id)
	contains(t, s.Fail("updateIssue", `{"id":%d,"status":"Closed","notes":"Closing"}`, id), "nothing was changed", "allowed: New, In Progress")
	contains(t, s.Fail("updateIssue", `{"id":%d,"status":"Closed","notes":"Closing","tracker":"Bug","project":%q}`, id, s.identifier), "nothing was changed")
	lacks(t, succeeds(s.Worker, "getIssue", `{"id":%d}`, id), "Closing")
	contains(t, s.Fail("updateIssue", `{"id":%d,"done_ratio":50}`, id), "ignored done_ratio (it is 0)")
}

func TestWhatIsMeantToBePrivateIsNeverPublished(t *testing.T) {
	s := newSite(t)
	id := s.issue(`{"subject":"Public"}`)
	reporter, developer, manager := s.worker(s.member("R", "Reporter").Key), s.worker(s.member("D", "Developer").Key), s.worker(s.member("M", "Manager").Key)
	stranger := s.worker(newSite(t).member("S", "Manager").Key)
	s.api(http.MethodPut, "/projects/"+s.identifier+".json", `{"project":{"is_public":true}}`)
	t.Cleanup(func() { s.api(http.MethodPut, "/projects/"+s.identifier+".json", `{"project":{"is_public":false}}`) })

	for _, worker := range []kittest.Worker{reporter, stranger} {
		contains(t, worker.Fail("commentIssue", `{"id":%d,"notes":"Hush","private":true}`, id), "set_notes_private", "nothing was sent")
	}
	contains(t, developer.Fail("createIssue", `{"subject":"Hush","is_private":true}`), "set_own_issues_private", "nothing was sent")
	contains(t, developer.Fail("updateIssue", `{"id":%d,"description":"Hush","is_private":true}`, id), "set_issues_private", "nothing was sent")
	contains(t, succeeds(s.Worker, "searchIssues", `{"query":"Hush"}`), "[]")

	contains(t, succeeds(developer, "commentIssue", `{"id":%d,"notes":"Hush","private":true}`, id), `"private_notes":true`)
	contains(t, succeeds(manager, "createIssue", `{"subject":"Hush","is_private":true}`), `"is_private":true`)
	contains(t, succeeds(manager, "updateIssue", `{"id":%d,"is_private":true}`, id), `"is_private":true`)
}

func TestAnOrdinaryMemberCanUseNamesToo(t *testing.T) {
	s := newSite(t)
	colleague := s.member("Other", "Developer")
	me := s.member("Plain", "Developer")
	worker := s.worker(me.Key)
	s.issue(`{"subject":"Shows which custom fields there are"}`)
	contains(t, succeeds(worker, "createIssue", `{"subject":"Mine","assignee":"me","custom_fields":{"Customer":"Acme"}}`), `"assigned_to":{"id":`+fmt.Sprint(me.ID), "Acme")
	contains(t, succeeds(worker, "createIssue", `{"subject":"Theirs","assignee":%q}`, colleague.Login), `"name":"Other Tester"`)
	contains(t, succeeds(worker, "getUser", `{"user":"other tester"}`), colleague.Login)
	contains(t, worker.Fail("listUsers", `{}`), "listMembers")
	contains(t, worker.Fail("listIssueIds", `{"project":%q}`, newSite(t).identifier), "403", "permission")
}

func TestNoKeyComesBack(t *testing.T) {
	s := newSite(t)
	other := s.member("Keyed", "Developer")
	contains(t, string(s.api(http.MethodGet, "/users/current.json", "")), s.key)
	lacks(t, succeeds(s.Worker, "getCurrentUser", `{}`), s.key)
	lacks(t, succeeds(s.Worker, "getUser", `{"user":%d}`, other.ID), other.Key)
	contains(t, succeeds(s.Worker, "createIssue", `{"subject":"Pasted %s"}`, s.key), "Pasted [REDACTED][speedwave]")
}

func TestSetUpMistakesAreExplained(t *testing.T) {
	s := newSite(t)
	if err := redmine.Definition().Check(t.Context(), s.env(s.key)); err != nil {
		t.Error(err)
	}
	// Redmine itself would answer this call, as it does for any visitor.
	contains(t, s.worker("wrong-key").Fail("listProjects", `{}`), "401", "speedwave worker set redmine --secret-file api_key=PATH")
	for _, test := range []struct{ setting, value, want string }{
		{"host_url", s.url + "/projects/" + s.identifier, "there is no Redmine API at"},
		{"host_url", strings.Replace(s.url, "http:", "https:", 1), "should start with http://"},
		{"default_project", "no-such-project", `default_project: project: unknown "no-such-project"`},
	} {
		env := s.env(s.key)
		env.Settings[test.setting] = test.value
		contains(t, fmt.Sprint(redmine.Definition().Check(t.Context(), env)), test.want)
	}
}
