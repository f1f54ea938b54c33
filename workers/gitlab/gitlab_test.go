package gitlab

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"speedwave/hub/mcpwire"
	"speedwave/workers/gitlab/gitlabtest"
	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

func TestNoWriteIsRepeated(t *testing.T) {
	failures := map[string]http.HandlerFunc{
		"500": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"429": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.RequestURI, http.StatusTemporaryRedirect)
		},
		"no answer":   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"half a body": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"id":`) },
	}
	for name, fail := range failures {
		t.Run(name, func(t *testing.T) {
			var writes atomic.Int32
			standIn := gitlabtest.New()
			kittest.Get[any](start(t, standIn), "createMr", `{"project":7,"title":"For later steps to change","source_branch":"docs"}`)
			worker := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet {
					standIn.ServeHTTP(w, r)
					return
				}
				writes.Add(1)
				fail(w, r)
			}))
			uncertain := name != "429" && name != "307"
			for _, s := range steps {
				if toolNamed(s.tool).Access == mcpwire.Read || s.tool == "deleteBranch" && name == "half a body" {
					continue
				}
				result := worker.Call(s.tool, "%s", s.arguments())
				if sent := writes.Swap(0); !result.IsError || sent != 1 || (result.Meta.Outcome == "unknown") != uncertain {
					t.Errorf("%s was sent %d times and gave %+v", s.tool, sent, result)
				}
			}
		})
	}
}

func TestReadIsRetried(t *testing.T) {
	var requests atomic.Int32
	standIn := gitlabtest.New()
	worker := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// By this header the library would wait minutes between requests.
		w.Header().Set("Ratelimit-Limit", "1")
		if requests.Add(1) == 1 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		standIn.ServeHTTP(w, r)
	}))
	for range 3 {
		kittest.Get[user](worker, "getCurrentUser", `{}`)
	}
	if requests.Load() != 4 {
		t.Errorf("three reads and a retry took %d requests", requests.Load())
	}
}

func numberedRecords(count int) []gitlabtest.Record {
	records := make([]gitlabtest.Record, count)
	for i := range records {
		name := fmt.Sprint(i + 1)
		records[i] = gitlabtest.Record{"iid": i + 1, "new_path": name, "path": name}
	}
	return records
}

func TestPaging(t *testing.T) {
	for _, test := range []struct {
		records, first, count int
		args, failure         string
	}{
		{records: 130, first: 1, count: 130},
		{records: 1000, first: 1, count: 1000},
		{records: 1001, failure: "has 1001 items"},
		{records: 10_001, failure: "more than 1000"},
		{records: 10_001, args: `,"limit":1100`, first: 1, count: 1100},
		{records: 1200, args: `,"offset":1150`, first: 1151, count: 50},
		{records: 130, args: `,"offset":95,"limit":10`, first: 96, count: 10},
		{records: 130, args: `,"offset":500`},
	} {
		standIn, records := gitlabtest.New(), numberedRecords(test.records)
		standIn.Set("merge_requests", records)
		standIn.Set("merge_requests/1/diffs", records)
		worker := start(t, standIn)
		if test.failure != "" {
			for _, message := range []string{worker.Fail("listMrIds", `{"project":7}`), worker.Fail("listMrDiffs", `{"project":7,"iid":1}`)} {
				if !strings.Contains(message, test.failure) {
					t.Errorf("%+v: %s", test, message)
				}
			}
			continue
		}
		var want []string
		for i := range test.count {
			want = append(want, fmt.Sprint(test.first+i))
		}
		iids := kit.Each(kittest.Get[[]int](worker, "listMrIds", `{"project":7%s}`, test.args), func(iid int) string { return fmt.Sprint(iid) })
		paths := kit.Each(kittest.Get[[]diff](worker, "listMrDiffs", `{"project":7,"iid":1%s}`, test.args), func(d diff) string { return d.Path })
		if !slices.Equal(iids, want) || !slices.Equal(paths, want) {
			t.Errorf("%+v: got the iids %v and the paths %v", test, iids, paths)
		}
	}
}

func TestTreeFollowsItsCursor(t *testing.T) {
	standIn, records := gitlabtest.New(), numberedRecords(250)
	for _, record := range records {
		record["id"] = record["path"]
	}
	standIn.Set("repository/tree", records)
	entries := kittest.Get[[]treeEntry](start(t, standIn), "listTree", `{"project":7,"offset":120}`)
	if len(entries) != 130 || entries[0].Path != "121" || entries[129].Path != "250" {
		t.Errorf("got %v, want 121 to 250", entries)
	}
}

func TestProjectSpellings(t *testing.T) {
	server := httptest.NewServer(gitlabtest.New())
	defer server.Close()
	worker, home := kittest.Start(t, Definition(), envOf(server)), server.URL+gitlabtest.SubPath
	for _, spelling := range []string{`7`, `"7"`, `" group/sub/app "`, `"/group/sub/app/"`, `"group%2Fsub%2Fapp"`,
		`"` + home + `/group/sub/app.git"`, `"` + home + `/group/sub/app/-/merge_requests/1"`} {
		if got := kittest.Get[project](worker, "getProject", `{"project":%s}`, spelling); got.ID != 7 {
			t.Errorf("%s gave %+v", spelling, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	standIn := gitlabtest.New()
	worker := start(t, standIn)
	for _, test := range []struct {
		tool, args, want string
		writes           int
	}{
		{"getProject", `{"project":"group/other"}`, "404 Project Not Found", 0},
		{"getProject", `{"project":""}`, "is empty", 0},
		{"getMrFull", `{"project":7,"iid":99}`, "404", 0},
		{"getFile", `{"project":7,"path":"nope"}`, "404 File Not Found", 0},
		{"getFile", `{"project":7,"path":"src/upload.go","from_line":3,"to_line":2}`, "to_line", 0},
		{"getArtifactFile", `{"project":7,"job_id":501,"path":"../../../variables"}`, "path: invalid file name", 0},
		{"getArtifactFile", `{"project":7,"job_id":501,"path":"gone.txt"}`, "may have expired", 0},
		{"listCommits", `{"project":7,"since":"03/04/2027"}`, "since: \"03/04/2027\" is not a date", 0},
		{"deleteBranch", `{"project":7,"branch":""}`, "is empty", 0},
		{"deleteBranch", `{"project":7,"branch":"../../../7?x"}`, "404 Branch Not Found", 1},
		{"updateMr", `{"project":7,"iid":1,"reviewers":["nobody"]}`, `reviewers: no user is called "nobody"`, 0},
		{"listMrIds", `{"project":7,"author":"Sample"}`, `author: no user is called "Sample"`, 0},
		{"listMrs", `{"project":7,"reviewer":"nobody"}`, "reviewer: no user", 0},
		{"listIssues", `{"project":7,"author":"nobody","assignee":"nobody"}`, "author: no user is called \"nobody\"; listMembers shows those of a project\nassignee: no user", 0},
		{"updateIssue", `{"project":7,"iid":1,"milestone":"v9"}`, `the active ones are ["v1.1" "Jesień"]`, 0},
		{"createIssue", `{"project":7,"title":"t","due_date":"tomorrow"}`, "due_date", 0},
		{"createIssue", `{"project":7,"title":""}`, "title is missing", 1},
		{"createLabel", `{"project":7,"name":"bug","color":"red"}`, "has already been taken", 1},
		{"createMrDiscussion", `{"project":7,"iid":1,"body":"b","new_line":3}`, "needs path", 0},
		{"mergeMr", `{"project":7,"iid":1,"sha":"0ld"}`, "has moved on", 1},
		{"mergeMr", `{"project":7,"iid":1}`, "sha", 0},
		{"approveMr", `{"project":7,"iid":1,"sha":" "}`, "sha: is empty", 0},
		{"updateMr", `{"project":7,"iid":1,"description":"Mine"}`, "read it with getMrFull and pass its description_version", 0},
		{"updateIssue", `{"project":7,"iid":1,"description":"Mine","description_version":"0ld"}`, "edited since", 0},
		{"createMrNote", `{"project":7,"iid":1,"body":"Looks good.\r\n/merge"}`, "line 2 starts with /merge", 0},
		{"createMrNote", `{"project":7,"iid":1,"body":" /MER\rGE "}`, "quick action", 0},
		{"createMrDiscussion", `{"project":7,"iid":1,"body":"/approve"}`, "quick action", 0},
		{"createIssueNote", `{"project":7,"iid":1,"body":"/move other/project"}`, "quick action", 0},
		{"updateMr", `{"project":7,"iid":1,"description":"/merge"}`, "description: line 1", 0},
		{"createIssue", `{"project":7,"title":"t","description":"/close"}`, "quick action", 0},
	} {
		before := len(standIn.Requests())
		message := worker.Fail(test.tool, "%s", test.args)
		writes := slices.DeleteFunc(standIn.Requests()[before:], func(r gitlabtest.Request) bool { return r.Method == http.MethodGet })
		if !strings.Contains(message, test.want) || len(writes) != test.writes {
			t.Errorf("%s(%s) sent %v and said %q, want %q", test.tool, test.args, writes, message, test.want)
		}
	}
}

func TestADescriptionThatWasReadOrIsExtendedCanBeSaved(t *testing.T) {
	worker := start(t, gitlabtest.New())
	for getter, setter := range map[string]string{"getIssue": "updateIssue", "getMrFull": "updateMr"} {
		read := func() described { return kittest.Get[described](worker, getter, `{"project":7,"iid":1}`) }
		kittest.Get[any](worker, setter, `{"project":7,"iid":1,"description":%q}`, read().Description+"\nMore.")
		kittest.Get[any](worker, setter, `{"project":7,"iid":1,"description":"Mine","description_version":%q}`, read().Version)
		if got := read().Description; got != "Mine" {
			t.Errorf("%s left %q", setter, got)
		}
	}
}

func TestAPartIsNotTakenForTheWhole(t *testing.T) {
	standIn := gitlabtest.New()
	worker := start(t, standIn)
	says := func(want, tool, args string) {
		t.Helper()
		if got := worker.Call(tool, `{"project":7,%s}`, args); !strings.Contains(fmt.Sprint(got.Content, got.Meta.Notices), want) {
			t.Errorf("%s(%s) = %+v, want %q", tool, args, got, want)
		}
	}
	says("marked omitted", "listMrDiffs", `"iid":1`)
	says("hold 2 of the commit's 4 changed lines", "listCommitDiffs", `"sha":"5d1f0c7a"`)
	says("GitLab ignored assignees", "updateMr", `"iid":1,"assignees":["author","reviewer"]`)
	standIn.Set("merge_requests", []gitlabtest.Record{{"iid": 1, "changes_count": "3+"}, {"iid": 2, "detailed_merge_status": "preparing"}})
	says("pass limit: 3", "listMrDiffs", `"iid":1`)
	says("only the first 3 files", "listMrDiffs", `"iid":1,"limit":3`)
	says("still working out", "listMrDiffs", `"iid":2`)
}

func TestCheck(t *testing.T) {
	server := httptest.NewUnstartedServer(gitlabtest.New())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	env := envOf(server)
	expect := func(want string) {
		t.Helper()
		if got := fmt.Sprint(Definition().Check(t.Context(), env)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("--set ca_file=PATH")

	env.Settings["ca_file"] = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(env.Settings["ca_file"], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	expect("<nil>")
	env.Settings["host_url"] += "api/v4/"
	expect("<nil>")
	env.Secrets["token"] = "wrong"
	expect("--secret-file token=PATH")

	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	env.Settings["host_url"] = other.URL
	expect("there is no GitLab API at host_url")
}

func TestLongLog(t *testing.T) {
	standIn := gitlabtest.New()
	const line = "2027-03-01T09:00:00.123456Z 01O \x1b[32mok\x1b[0m \x1b]8;;https://example.com\x07pkg\x1b]8;;\x07\n"
	standIn.Set("traces", []gitlabtest.Record{{"job": 501, "content": strings.Repeat(line, kit.MaxResponse/len(line)+1) + "the end"}})
	worker := start(t, standIn)
	if got := kittest.Get[jobLog](worker, "getJobLog", `{"project":7,"job_id":501}`); got.Log != strings.Repeat("ok pkg\n", 199)+"the end" || !got.Truncated {
		t.Errorf("got %+v", got)
	}
	got := kittest.Get[jobLog](worker, "getJobLog", `{"project":7,"job_id":501,"lines":1000000}`)
	if whole := maxTail / len(line); got.Log != strings.Repeat("ok pkg\n", whole)+"the end" || !got.Truncated {
		t.Errorf("got %d lines from %.20q on, truncated %v; want %d whole ones and the last", got.Lines, got.Log, got.Truncated, whole)
	}
}

func TestLinesWrittenInPiecesAreJoined(t *testing.T) {
	var pieces strings.Builder
	for _, piece := range []string{
		"00O section_end:1:prepare\r\x1b[0K", "00O+section_start:2:build\r\x1b[0K", "00O+Building",
		"01O Mailing anna@exam", "01E a warning", "01O+ple.com", "01O 10%\r", "01O+100%",
	} {
		pieces.WriteString("2027-03-01T09:00:00.123456Z " + piece + "\n")
	}
	const want = "Building\nMailing anna@example.com\na warning\n100%"
	cutOff := "2027-03-01T09:00:00.123456Z 01O " + strings.Repeat("x", maxTail) + "\n2027-03-01T09:00:00.123456Z 01O+the rest\n"
	for _, before := range []string{"", cutOff} {
		standIn := gitlabtest.New()
		standIn.Set("traces", []gitlabtest.Record{{"job": 501, "content": before + pieces.String()}})
		if got := kittest.Get[jobLog](start(t, standIn), "getJobLog", `{"project":7,"job_id":501}`); got.Log != want {
			t.Errorf("got %q, want %q", got.Log, want)
		}
	}
}
