package redmine_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"speedwave/workers/kit/kittest"
)

func finds(t *testing.T, worker kittest.Worker, args string, want ...int64) {
	t.Helper()
	if got := kittest.Get[[]int64](worker, "listIssueIds", "%s", args); !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", args, got, want)
	}
}

func TestMyIssuesIncludeThoseOfMyGroups(t *testing.T) {
	s := newSite(t)
	me := s.member("Grouped", "Developer")
	var reply struct{ Group named }
	if err := json.Unmarshal(s.api(http.MethodPost, "/groups.json", `{"group":{"name":%q,"user_ids":[%d]}}`, unique("g"), me.ID), &reply); err != nil {
		t.Fatal(err)
	}
	s.api(http.MethodPost, "/projects/"+s.identifier+"/memberships.json", `{"membership":{"user_id":%d,"role_ids":[4]}}`, reply.Group.ID)
	mine, ours := s.issue(`{"subject":"Mine","assignee":%d}`, me.ID), s.issue(`{"subject":"Ours","assignee":%q}`, reply.Group.Name)
	s.issue(`{"subject":"Nobody's"}`)
	finds(t, s.worker(me.Key), `{"assignee":"me"}`, ours, mine)
	finds(t, s.worker(me.Key), `{"assignee":"Grouped Tester"}`, mine)
}

func TestAFilterOnAFieldThatIsTurnedOffFails(t *testing.T) {
	s := newSite(t)
	trackers := kittest.Get[[]named](s.Worker, "listTrackers", `{}`)
	bare := trackers[slices.IndexFunc(trackers, func(n named) bool { return n.Name == "Bare" })]
	s.api(http.MethodPut, "/projects/"+s.identifier+".json", `{"project":{"tracker_ids":[%d]}}`, bare.ID)
	s.api(http.MethodPost, "/projects/"+s.identifier+"/issue_categories.json", `{"issue_category":{"name":"Docs"}}`)
	succeeds(s.Worker, "createVersion", `{"name":"Next"}`)
	id := s.issue(`{"subject":"Has none of them"}`)
	for _, args := range []string{`{"assignee":"me"}`, `{"version":"Next"}`, `{"category":"Docs"}`, `{"due_to":"2030-01-01"}`} {
		contains(t, s.Fail("listIssueIds", "%s", args), "does not filter by it")
		contains(t, s.Fail("countIssues", "%s", args), "does not filter by it")
	}
	finds(t, s.Worker, `{"assignee":"none"}`, id)
}

func TestEveryWordOfATextCounts(t *testing.T) {
	s := newSite(t)
	three, four := s.issue(`{"subject":"Plan sprint 3 with the web team today"}`), s.issue(`{"subject":"Plan sprint 4 with the web team tomorrow"}`)
	finds(t, s.Worker, `{"subject":"sprint 3"}`, three)
	finds(t, s.Worker, `{"subject":"4"}`, four)
	finds(t, s.Worker, `{"subject":"team plan"}`, four, three)
	long := s.issue(`{"subject":"one two three four five six"}`)
	s.issue(`{"subject":"one two three four five seven"}`)
	finds(t, s.Worker, `{"subject":"one two three four five six"}`, long)
	if got := kittest.Get[[]named](s.Worker, "searchIssues", `{"query":"\"web team\" \"sprint 4\""}`); !slices.Equal(got, []named{{ID: four}}) {
		t.Errorf("got %v, want only %d", got, four)
	}
}

func TestCustomValuesTakeNames(t *testing.T) {
	s := newSite(t)
	reviewer := s.member("Keen", "Developer")
	version := kittest.Get[named](s.Worker, "createVersion", `{"name":"Autumn"}`)
	s.issue(`{"subject":"Other","custom_fields":{"Severity":"Minor"}}`)
	id := s.issue(`{"subject":"Named","custom_fields":{"Reviewer":"keen tester","Seen in":["autumn"],"Severity":"major","Platforms":["linux"],"Regression":"true"}}`)
	contains(t, succeeds(s.Worker, "getIssue", `{"id":%d}`, id), fmt.Sprintf(`"Reviewer","value":"%d"`, reviewer.ID),
		fmt.Sprintf(`"Seen in","value":["%d"]`, version.ID), `"Severity","value":"2"`, `"value":["Linux"]`, `"Regression","value":"1"`)
	for _, filter := range []string{`"Reviewer":"Keen Tester"`, `"Seen in":"Autumn"`, `"Severity":"Major"`, `"Severity":2`, `"Platforms":"LINUX"`} {
		finds(t, s.Worker, `{"custom_fields":{`+filter+`}}`, id)
	}
	for filter, want := range map[string]string{
		`"Reviewer":"Nobody"`: `"person":"Keen Tester"`, `"Seen in":"Winter"`: "valid: Autumn", `"Severity":"Fatal"`: "valid: Minor, Major",
		`"Platforms":"BeOS"`: "valid: Linux, macOS, Windows", `"Regression":"maybe"`: "must be true or false",
	} {
		contains(t, s.Fail("listIssueIds", `{"custom_fields":{%s}}`, filter), want)
	}

	// Redmine does not tell this account what kind a field is.
	ordinary := s.worker(reviewer.Key)
	finds(t, ordinary, `{"custom_fields":{"Reviewer":"me"}}`, id)
	finds(t, ordinary, `{"status":"closed","custom_fields":{"Reviewer":"me"}}`)
	finds(t, ordinary, `{"custom_fields":{"Platforms":"Windows"}}`)
	contains(t, ordinary.Fail("listIssueIds", `{"custom_fields":{"Severity":"Major"}}`), "holds numbers", "takes the id")
	contains(t, ordinary.Fail("updateIssue", `{"id":%d,"custom_fields":{"Reviewer":"me"}}`, id), "not included in the list", "takes the id")
	contains(t, ordinary.Fail("updateIssue", `{"id":%d,"custom_fields":{"Platforms":["linux"]}}`, id), "exact spelling")
}
