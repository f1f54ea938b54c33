package gitlab

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"speedwave/workers/gitlab/gitlabtest"
	"speedwave/workers/kit/kittest"
)

type records = []gitlabtest.Record

// onEveryRelease runs a test against today's GitLab and against the oldest that is served.
func onEveryRelease(t *testing.T, test func(*testing.T, *gitlabtest.Server, kittest.Worker)) {
	for name, standIn := range map[string]*gitlabtest.Server{"latest": gitlabtest.New(), "15.0": gitlabtest.NewOld()} {
		t.Run(name, func(t *testing.T) { test(t, standIn, start(t, standIn)) })
	}
}

// expectAll makes each call. A want that is JSON is a part of the result; any other is a part of the error.
func expectAll(t *testing.T, worker kittest.Worker, calls [][3]string) {
	t.Helper()
	for _, call := range calls {
		s, want := step{tool: call[0], args: call[1]}, call[2]
		result := worker.Call(s.tool, "%s", s.arguments())
		if wantsValue := strings.ContainsAny(want[:1], "[{"); wantsValue && !result.IsError {
			var got any
			decode(t, result.Value, &got)
			if diff := differences(t, got, want); diff != "" {
				t.Errorf("%s(%s) (-want +got):\n%s", s.tool, s.args, diff)
			}
		} else if !result.IsError || wantsValue || !strings.Contains(result.Content[0].Text, want) {
			t.Errorf("%s(%s) = %s %v, want %s", s.tool, s.args, result.Value, result.Content, want)
		}
	}
}

func TestFiltersMeanWhatTheySay(t *testing.T) {
	onEveryRelease(t, func(t *testing.T, _ *gitlabtest.Server, worker kittest.Worker) {
		expectAll(t, worker, [][3]string{
			{"createMr", `"title":"Bare","source_branch":"docs"`, `{"iid":2}`},
			{"createIssue", `"title":"Bare"`, `{"iid":2}`},
			{"listIssues", `"assignee":"None"`, `[{"iid":2}]`},
			{"listIssues", `"assignee":"any"`, `[{"iid":1}]`},
			{"listIssues", `"assignee":"@none"`, `assignee: no user`},
			{"listMrIds", `"assignee":"None"`, `[2]`},
			{"listMrIds", `"reviewer":"None"`, `[2]`},
			{"listMrIds", `"reviewer":"Any"`, `[1]`},
			{"listMrIds", `"author":"Any"`, `[1,2]`},
			{"listMrIds", `"author":"None"`, `author: no user`},
			{"listMrIds", `"author":"sample AUTHOR"`, `[1]`},
			{"listMrIds", `"labels":["Bug"," bug"]`, `[1]`},
			{"listMrIds", `"labels":["None"]`, `[2]`},
			{"listMrIds", `"labels":["bugs"]`, `labels: none is called "bugs"`},
			{"listMrIds", `"milestone":"V1.1"`, `[1]`},
			{"listMrIds", `"milestone":"None"`, `[2]`},
			{"listIssues", `"milestone":"v1.2"`, `milestone: none is called "v1.2"`},
		})
	})
}

func TestNamesAreComparedAsPeopleTypeThem(t *testing.T) {
	onEveryRelease(t, func(t *testing.T, standIn *gitlabtest.Server, worker kittest.Worker) {
		standIn.Set("labels", records{{"name": "bug"}, {"name": "błąd"}, {"name": "UI"}, {"name": "ui"}})
		expectAll(t, worker, [][3]string{
			{"updateIssue", `"iid":1,"assignees":["Lukasz Wojcik"],"milestone":"jesien"`,
				`{"assignees":["lw"],"milestone":"Jesień","ignored":null}`},
			{"updateIssue", `"iid":1,"add_labels":["Blad, new","ui"],"remove_labels":["BUG"]`,
				`{"labels":["błąd","new","ui"],"ignored":null}`},
			{"updateIssue", `"iid":1,"add_labels":["Ui"]`, `add_labels: "Ui" may mean any of ["UI" "ui"]`},
			{"updateIssue", `"iid":1,"remove_labels":["bugg"]`, `remove_labels: none is called "bugg"`},
			{"listMembers", `"search":"lukasz"`, `[{"username":"lw"}]`},
			{"listLabels", `"search":"BLAD"`, `[{"name":"błąd"}]`},
			{"getProject", `"project":"group/sub/ąpp"`, `{"id":7}`},
		})
		standIn.Set("users", records{{"id": 1, "username": "a", "name": "Jan Bąk"}, {"id": 2, "username": "b", "name": "Jan Bąk"}})
		expectAll(t, worker, [][3]string{{"updateIssue", `"iid":1,"assignees":["Jan Bąk"]`, `any of ["a" "b"]`}})
	})
}

func TestProjectsAreFoundWithoutTheirAccents(t *testing.T) {
	standIn := gitlabtest.New()
	standIn.Set("projects", records{{"id": 7, "name": "Żuraw"}, {"id": 8, "name": "Other"}})
	expectAll(t, start(t, standIn), [][3]string{{"listProjects", `"search":"zuraw"`, `[{"id":7}]`}})
}

func TestAMergeIsSquashedAsAsked(t *testing.T) {
	for _, test := range []struct {
		option, args, want string
		squashed           any
	}{
		{"default_on", `"sha":"5d1f0c7a","squash":false`, `{"state":"merged"}`, false},
		{"default_on", `"sha":"5d1f0c7a"`, `{"state":"merged"}`, true},
		{"default_on", `"sha":"0ld","squash":false`, `has moved on`, true},
		{"always", `"sha":"5d1f0c7a","squash":false`, `nothing was merged, as the project always squashes`, true},
		{"never", `"sha":"5d1f0c7a","squash":true`, `nothing was merged, as the project never squashes`, true},
	} {
		standIn := gitlabtest.New()
		request := gitlabtest.Record{"iid": 1, "state": "opened", "sha": "5d1f0c7a", "squash": true}
		standIn.Set("merge_requests", records{request})
		standIn.Set("projects", records{{"id": 7, "squash_option": test.option}})
		expectAll(t, start(t, standIn), [][3]string{{"mergeMr", `"iid":1,` + test.args, test.want}})
		standIn.Requests() // takes the stand-in's lock, after which the record may be read
		if request["squash"] != test.squashed {
			t.Errorf("%+v left %v", test, request)
		}
	}
}

func TestAnInlineCommentNeedsOneNumber(t *testing.T) {
	onEveryRelease(t, func(t *testing.T, _ *gitlabtest.Server, worker kittest.Worker) {
		const tool, on = "createMrDiscussion", `"iid":1,"body":"Why?","path":`
		expectAll(t, worker, [][3]string{
			{tool, on + `"src/upload.go","new_line":2`, `{"old_line":2,"new_line":2}`},
			{tool, on + `"./src/upload.go","old_line":2`, `{"old_line":2,"new_line":2}`},
			{tool, on + `"src/upload.go","new_line":3`, `{"old_line":null,"new_line":3}`},
			{tool, on + `"src/upload.go","old_line":3`, `{"old_line":3,"new_line":null}`},
			{tool, on + `"docs/upload.md","new_line":1`, `{"path":"docs/upload.md"}`},
			{tool, on + `"upload.md","old_line":1`, `{"path":"docs/upload.md"}`},
			{tool, on + `"src/upload.go","old_line":3,"new_line":3`, `are not the same line`},
			{tool, on + `"src/upload.go","new_line":99`, `no such line`},
			{tool, on + `"README.md","new_line":1`, `path: "README.md" is not among`},
		})
	})
}

// Each sample is an edit of a file, written as a diff that leaves out a random part of the unchanged lines.
func TestEveryLineOfAFileFindsItsPlace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var diff strings.Builder
		var places []place
		next, inHunk := place{1, 1}, false
		for range random.IntN(30) {
			mark := "+-  ?"[random.IntN(5)]
			if mark != '?' && !inHunk {
				fmt.Fprintf(&diff, "@@ -%d,9 +%d,9 @@ func f()\n", next[before], next[after])
			}
			if inHunk = mark != '?'; inHunk {
				diff.WriteString(string(mark) + []string{"-- a\n", "@@ -1 +1 @@\n", "b\n\\ No newline at end of file\n"}[random.IntN(3)])
			}
			var at place
			if mark != '+' {
				at[before] = next[before]
				next[before]++
			}
			if mark != '-' {
				at[after] = next[after]
				next[after]++
			}
			places = append(places, at)
		}
		for _, want := range places {
			for side, number := range want {
				if got := placeIn(diff.String(), side, number); number != 0 && got != want {
					t.Fatalf("line %d of side %d is %v, want %v in\n%s", number, side, got, want, &diff)
				}
			}
		}
	}
}

func TestTheOldestReleaseIsServed(t *testing.T) {
	standIn := gitlabtest.NewOld()
	standIn.Set("merge_requests/1/notes", records{{"id": 1, "confidential": true}})
	expectAll(t, start(t, standIn), [][3]string{
		{"listMrDiffs", `"iid":1`, `[{"path":"src/upload.go"},{"change":"renamed"},{"omitted":true}]`},
		{"listMrDiffs", `"iid":1,"offset":1,"limit":1`, `[{"change":"renamed"}]`},
		{"listMrs", ``, `[{"detailed_merge_status":"can_be_merged"}]`},
		{"listMrNotes", `"iid":1`, `[{"internal":true}]`},
		{"mergeMr", `"iid":1,"sha":"5d1f0c7a","auto_merge":true`, `{"state":"opened","auto_merge":true}`},
	})
}

func TestAnEmptyListIsNoMistakeInTheArguments(t *testing.T) {
	standIn, sha := gitlabtest.New(), "5d1f0c7a"+strings.Repeat("0", 32)
	standIn.Set("revisions", records{{"id": sha, "name": "5d1f0c7a"}, {"id": sha, "name": "main"}})
	standIn.Set("pipelines", records{{"id": 90, "sha": sha}})
	expectAll(t, start(t, standIn), [][3]string{
		{"listCommits", `"ref":"mian"`, `ref: no branch, tag or commit is called "mian"`},
		{"listCommits", `"ref":"main...mian"`, `is called "mian"`},
		{"listCommits", `"ref":"main..main"`, `[]`},
		{"searchCode", `"query":"tries","ref":"mian"`, `is called "mian"`},
		{"listTree", `"path":"scr"`, `path: "scr" is no folder`},
		{"listTree", `"path":"."`, `[{"path":"src"}]`},
		{"listPipelines", `"sha":"5d1f0c7a"`, `[{"id":90}]`},
		{"createRelease", `"tag_name":"v1.0","ref":"main"`, `ref: the tag exists on another commit`},
		{"createRelease", `"tag_name":"v2.0","ref":"main"`, `{"tag_name":"v2.0"}`},
	})
}

func TestAFileIsDecodedFromItsStoredBytes(t *testing.T) {
	standIn := gitlabtest.New()
	standIn.Set("files", records{{"path": "a.txt", "content": "\xbf\xf3\xb3w\n"}})
	expectAll(t, start(t, standIn), [][3]string{{"getFile", `"path":"a.txt","encoding":"windows-1250"`, `{"content":"żółw\n","size":5}`}})
}

// GitLab sends every match on the first page of a search for branches, beside the count of all branches.
func TestASearchForBranchesHasEachOnce(t *testing.T) {
	for _, matches := range []int{3, 130} {
		worker := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			all := slices.Repeat([]string{`{"name":"b"}`}, matches)
			if r.FormValue("page") == "1" {
				w.Header().Set("X-Total", "5000")
				w.Header().Set("X-Next-Page", "2")
			} else {
				all = all[min(100, matches):]
			}
			fmt.Fprintf(w, "[%s]", strings.Join(all, ","))
		}))
		if got := kittest.Get[[]branch](worker, "listBranches", `{"project":7,"search":"b"}`); len(got) != matches {
			t.Errorf("got %d of %d", len(got), matches)
		}
	}
}

func TestAdviceFitsTheCause(t *testing.T) {
	const (
		merge, unauthorised, forbidden = `"iid":1,"sha":"5d1f0c7a"`, `{"message":"401 Unauthorized"}`, `{"message":"403 Forbidden"}`
		newToken, permission           = "--secret-file", "permission"
	)
	for _, test := range []struct {
		tool, args, route string
		status            int
		body              string
		project           gitlabtest.Record
		want, not         string
	}{
		{"approveMr", merge, "/", 401, `{"error":"invalid_token","error_description":"Token is expired."}`, nil, newToken, "approved"},
		{"approveMr", merge, "/", 401, unauthorised, nil, newToken, "approved"},
		{"approveMr", merge, "/approve", 401, unauthorised, nil, "approved it already", newToken},
		{"mergeMr", merge, "/merge", 401, unauthorised, nil, "may not merge", newToken},
		{"mergeMr", merge, "/merge", 401, unauthorised, gitlabtest.Record{"archived": true}, "is archived", newToken},
		{"mergeMr", merge, "/merge", 405, `{"message":"405 Method Not Allowed"}`, nil, "detailed_merge_status", newToken},
		{"mergeMr", merge, "/merge", 200, `{"state":"opened","merge_error":"A hook said no"}`, nil, "A hook said no", newToken},
		{"mergeMr", merge, "/merge", 405, `{"message":"Non GET methods are not allowed for moved projects"}`, nil, "getProject", "getMrFull"},
		{"createIssue", `"title":"t"`, "/issues", 403, `{"error":"insufficient_scope","scope":"api"}`, nil, `scope "api"`, permission},
		{"createIssue", `"title":"t"`, "/issues", 403, forbidden, gitlabtest.Record{"archived": true}, "is archived", permission},
		{"createIssue", `"title":"t"`, "/issues", 403, forbidden, nil, "role", "turned off"},
		{"listPipelines", ``, "/pipelines", 403, forbidden, gitlabtest.Record{"archived": true, "builds_access_level": "disabled"}, "pipelines is turned off", "archived"},
		{"listBranches", ``, "/branches", 404, `{"message":"404 Repository Not Found"}`, gitlabtest.Record{"repository_access_level": "disabled"}, "turned off", "exist"},
		{"deleteBranch", `"branch":"main"`, "/main", 403, `{"message":"You cannot delete a protected branch"}`, nil, "maintainer", "turned off"},
		{"retryJob", `"job_id":501`, "/retry", 403, `{"message":"403 Forbidden - Job is not retryable"}`, nil, "not retryable", permission},
		{"listArtifacts", `"job_id":501`, "/artifacts", 404, `{"message":"404 Project Not Found"}`, nil, "listProjects", "expired"},
		{"createIssue", `"title":"t"`, "/issues", 429, `{"message":{"error":"This endpoint has been requested too many times."}}`, nil, "try again", permission},
	} {
		standIn := gitlabtest.New()
		if test.project != nil {
			standIn.Set("projects", records{test.project})
		}
		worker := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if test.route != "/" && !strings.HasSuffix(r.URL.Path, test.route) {
				standIn.ServeHTTP(w, r)
				return
			}
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		}))
		got := worker.Fail(test.tool, "%s", step{tool: test.tool, args: test.args}.arguments())
		if !strings.Contains(got, test.want) || strings.Contains(got, test.not) {
			t.Errorf("%s after %s: %q, want %q and not %q", test.tool, test.body, got, test.want, test.not)
		}
	}
}
