package redmine_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
	"speedwave/workers/redmine"
	"speedwave/workers/redmine/sample"
)

// standIn runs the worker against the sample tracker under a sub-path, except for
// one route. It is for what a real Redmine cannot quickly be made to do.
func standIn(t *testing.T, route string, handler http.HandlerFunc) kittest.Worker {
	mux := http.NewServeMux()
	mux.Handle("/", sample.Handler("sample-key"))
	mux.Handle(route, handler)
	server := httptest.NewServer(http.StripPrefix("/tools/redmine", mux))
	t.Cleanup(server.Close)
	return kittest.Start(t, redmine.Definition(), kit.Env{
		Settings: map[string]string{"host_url": server.URL + "/tools/redmine/"}, Secrets: map[string]string{"api_key": "sample-key"},
	})
}

// descending serves the ids from total down to 1.
func descending(total func() int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		count := total()
		var items []string
		for id := count - offset; id > 0 && len(items) < limit; id-- {
			items = append(items, fmt.Sprintf(`{"id":%d}`, id))
		}
		fmt.Fprintf(w, `{"issues":[%s],"total_count":%d}`, strings.Join(items, ","), count)
	}
}

func TestALongListNeedsALimit(t *testing.T) {
	worker := standIn(t, "/issues.json", descending(func() int { return 1234 }))
	contains(t, worker.Fail("listIssueIds", `{}`), "1234", "pass limit")
	if got := kittest.Get[[]int64](worker, "listIssueIds", `{"limit":5000}`); len(got) != 1234 {
		t.Errorf("got %d ids", len(got))
	}
}

func TestAnIssueAddedBetweenPagesRepeatsNoOther(t *testing.T) {
	var added atomic.Int32
	worker := standIn(t, "/issues.json", descending(func() int { return 149 + int(added.Add(1)) }))
	if got := kittest.Get[[]int64](worker, "listIssueIds", `{}`); len(got) != 150 || got[149] != 1 {
		t.Errorf("got %v, want 150 down to 1", got)
	}
}

func TestABatchSharesItsLookUps(t *testing.T) {
	var asked atomic.Int32
	worker := standIn(t, "/trackers.json", func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		fmt.Fprint(w, `{"trackers":[{"id":1,"name":"Bug"}]}`)
	})
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			if got := worker.Call("countIssues", `{"tracker":"Bug"}`); string(got.Value) != "5" {
				t.Errorf("got %+v", got)
			}
		})
	}
	calls.Wait()
	if asked.Load() != 1 {
		t.Errorf("trackers were listed %d times", asked.Load())
	}
}

func TestNamesAreNeverGuessed(t *testing.T) {
	worker := standIn(t, "/trackers.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"trackers":[{"id":1,"name":"2"},{"id":2,"name":"bug"},{"id":3,"name":"BUG"}`)
		for id := 4; id <= 200; id++ {
			fmt.Fprintf(w, `,{"id":%d,"name":"Kind %[1]d"}`, id)
		}
		fmt.Fprint(w, `]}`)
	})
	contains(t, worker.Fail("countIssues", `{"tracker":2}`), `ambiguous; pass one of: "#1" for 2, "#2" for bug`)
	contains(t, worker.Fail("countIssues", `{"tracker":"Bug"}`), "ambiguous")
	if byName, byID := succeeds(worker, "countIssues", `{"tracker":"BUG"}`), succeeds(worker, "countIssues", `{"tracker":"#2"}`); byName != "2" || byID != "3" {
		t.Errorf("counted %s and %s, want 2 and 3", byName, byID)
	}
	message := worker.Fail("countIssues", `{"tracker":%q}`, strings.Repeat("x", 1000))
	if contains(t, message, "more (see listTrackers)"); len(message) > 500 {
		t.Errorf("the hub would cut these %d characters", len(message))
	}
}

func TestWhatIsNotRedmineIsExplained(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{http.StatusOK, "<html>Sign in</html>", "a web page instead of JSON"},
		{http.StatusOK, `{"status":"ok"}`, "something other than its API's JSON"},
		{http.StatusForbidden, "", "Enable REST web service"},
	} {
		worker := standIn(t, "/users/current.json", func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		})
		contains(t, worker.Fail("getIssue", `{"id":1}`), test.want)
	}
}

func TestAFailedWriteIsSentOnce(t *testing.T) {
	var posts atomic.Int32
	worker := standIn(t, "POST /projects/1/issues.json", func(w http.ResponseWriter, _ *http.Request) {
		posts.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	})
	if got := worker.Call("createIssue", `{"project":"speedwave","subject":"Once"}`); !got.IsError || got.Meta.Retryable || got.Meta.Outcome != "unknown" || posts.Load() != 1 {
		t.Errorf("got %+v after %d requests", got, posts.Load())
	}
	contains(t, worker.Fail("createIssue", `{"subject":"Where?"}`), "project: is needed")
}
