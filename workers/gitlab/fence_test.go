package gitlab

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"speedwave/hub/mcpwire"
	"speedwave/workers/gitlab/gitlabtest"
	"speedwave/workers/kit/kittest"
)

func startWith(t *testing.T, standIn *gitlabtest.Server, setting, value string) kittest.Worker {
	server := httptest.NewServer(standIn)
	t.Cleanup(server.Close)
	env := envOf(server)
	env.Settings[setting] = value
	return kittest.Start(t, Definition(), env)
}

// Every tool has a step, so a new one is tried here too.
func TestNoToolPassesTheFence(t *testing.T) {
	for _, fence := range []string{"group/su, group/sub/app/x, 8", "other"} {
		standIn := gitlabtest.New()
		worker := startWith(t, standIn, "projects", fence)
		for _, s := range steps {
			for _, project := range []string{`"` + gitlabtest.Project + `"`, "7"} {
				got := worker.Call(s.tool, "%s", strings.Replace(s.arguments(), `"`+gitlabtest.Project+`"`, project, 1))
				switch text := shown(got); {
				case s.tool == "getCurrentUser":
				case !strings.Contains(text, "confined"), s.tool != "listProjects" && s.tool != "listMyMrs" && !got.IsError, !got.IsError && string(got.Value) != "[]":
					t.Errorf("%s(%s) gives %s", s.tool, s.args, text)
				}
			}
		}
		if slices.ContainsFunc(standIn.Requests(), func(r gitlabtest.Request) bool { return r.Method != http.MethodGet }) {
			t.Error("a write was sent")
		}
	}
}

func TestEveryToolWorksInsideTheFence(t *testing.T) {
	for _, fence := range []string{"other, Group/", "7"} {
		worker := startWith(t, gitlabtest.New(), "projects", fence)
		for _, s := range steps {
			if s.tool == "listTriggerJobs" { // its pipeline is in another project
				s.want = `[{"name":"deploy","downstream_pipeline":null}]`
			}
			if diff := differences(t, kittest.Get[any](worker, s.tool, "%s", s.arguments()), s.want); diff != "" {
				t.Errorf("%s(%s) (-want +got):\n%s", s.tool, s.args, diff)
			}
		}
	}
}

func TestInternalNotesAreWithheldAndCounted(t *testing.T) {
	standIn := gitlabtest.New()
	notes := []gitlabtest.Record{{"id": 1, "body": "the margin", "internal": true}, {"id": 2, "body": "the margin", "confidential": true}, {"id": 3, "body": "thanks"}}
	standIn.Set("merge_requests/1/notes", notes)
	standIn.Set("issues/1/notes", notes)
	standIn.Set("merge_requests/1/discussions", []gitlabtest.Record{{"id": "a", "notes": notes[:2]}, {"id": "b", "notes": notes[2:]}})
	worker := startWith(t, standIn, "private_notes", "false")
	for tool, more := range map[string]string{"getIssue": "", "getMrFull": "", "listMrNotes": `,"limit":1`, "listMrDiscussions": ""} {
		got := shown(worker.Call(tool, `{"project":7,"iid":1%s}`, more))
		if strings.Contains(got, "margin") || !strings.Contains(got, "thanks") || !strings.Contains(got, "withheld 2 private notes") {
			t.Errorf("%s gives %s", tool, got)
		}
	}
}

func shown(r kittest.Result) string { return string(mcpwire.JSON(r)) }
