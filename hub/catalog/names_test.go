package catalog

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/dop251/goja"
	"pgregory.net/rapid"
)

func TestMethodNames(t *testing.T) {
	for original, want := range map[string]string{
		"list_issue_ids": "listIssueIds", "resolve-library-id": "resolveLibraryId", "getIssue": "getIssue", "3d_view": "_3dView",
		"GET_ISSUE": "getIssue", "GetIssue": "getIssue", "API-get-user": "apiGetUser", "URLFetch": "urlFetch", "get_URL": "getURL",
		"files.read v2": "filesReadV2", "delete": "delete", "then": "thenTool", "to_string": "toStringTool", "__proto__": "proto",
		"查询": "查询", "???": "tool",
	} {
		if got := MethodNames([]string{original})[0]; got != want {
			t.Errorf("%s is called %s, want %s", original, got, want)
		}
	}
}

// Saved scripts and policies hold these names, so they must not change.
func TestCollisions(t *testing.T) {
	if got, want := MethodNames([]string{"a-b", "a_b", "aB"}), []string{"aB_d443", "aB_648f", "aB"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	reserved := func(name string) bool { return name == "batch" }
	if got, want := globalNames([]string{"my-crm", "batch", "class"}, reserved), []string{"myCrm", "batchWorker", "classWorker"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNamesAreCallableDistinctAndIndependentOfOrder(t *testing.T) {
	name := rapid.OneOf(rapid.StringMatching(`[abAB3_.é天-]{1,4}`), rapid.SampledFrom([]string{"then", "thenTool", "then_tool", "a-b", "aB_d443", "a_b", "tool", "?"}))
	rapid.Check(t, func(t *rapid.T) {
		originals := rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "originals")
		methods := MethodNames(originals)
		shuffled := rapid.Permutation(originals).Draw(t, "shuffled")
		for i, method := range MethodNames(shuffled) {
			at := slices.Index(originals, shuffled[i])
			if other := slices.Index(originals, method); methods[at] != method || slices.Index(methods, method) != at || other >= 0 && other != at {
				t.Fatalf("%q gives %q, and %s in another order gives %s", originals, methods, shuffled[i], method)
			}
			if _, err := goja.Parse("", "o."+method+"()"); err != nil {
				t.Fatalf("%s cannot be called: %v", method, err)
			}
		}
	})
}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}
