package redmine_test

import (
	"encoding/json"
	"slices"
	"testing"

	"speedwave/hub/catalog"
	"speedwave/hub/control"
	"speedwave/hub/search"
	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
	"speedwave/workers/redmine"
)

func TestDescriptionsLeadSearchToTheTool(t *testing.T) {
	worker := kittest.Start(t, redmine.Definition(), kit.Env{
		Settings: map[string]string{"host_url": "http://127.0.0.1:1"}, Secrets: map[string]string{"api_key": "never-sent"},
	})
	tools := catalog.New(catalog.Options{})
	defer tools.Close()
	tools.SetWorkers([]control.Worker{{Name: "redmine", URL: worker.URL}})
	tools.Refresh(t.Context(), "redmine")
	if service := tools.Snapshot().Service("redmine"); !service.Listed {
		t.Fatal(service.LastError)
	}
	index := search.New(tools.Snapshot(), func(*catalog.Tool) bool { return true })
	for query, want := range map[string]string{
		"list open issues":             "listIssueIds",
		"tickets assigned to me":       "listIssues",
		"how many bugs are open":       "countIssues",
		"find issues mentioning login": "searchIssues",
		"issue details with comments":  "getIssue",
		"report a new bug":             "createIssue",
		"close a ticket":               "updateIssue",
		"add a note to an issue":       "commentIssue",
		"log two hours":                "createTimeEntry",
		"who am I":                     "getCurrentUser",
		"upload a file":                "addAttachment",
		"edit a wiki page":             "saveWikiPage",
		"project milestones":           "listVersions",
	} {
		text, err := index.Search(search.Query{Query: query, Limit: 3})
		if err != nil {
			t.Fatal(err)
		}
		type match struct{ Tool string }
		var result struct{ Matches []match }
		if err := json.Unmarshal(text, &result); err != nil || !slices.Contains(result.Matches, match{"redmine." + want}) {
			t.Errorf("%q found %v, %v; want %s", query, result.Matches, err, want)
		}
	}
}
