package endpoint

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func newRequest(body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "http://localhost/mcp", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	return r
}

func listSize(d Descriptions) int {
	w := httptest.NewRecorder()
	New("test", d, nil).ServeHTTP(w, newRequest(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	if !strings.Contains(w.Body.String(), `"name":"search_tools"`) {
		panic(w.Body.String())
	}
	return w.Body.Len()
}

func TestTheContextCostIsFixed(t *testing.T) {
	for _, count := range []int{0, 1, 5, 70, 5000} {
		var services []string
		var eager []Eager
		for i := range count {
			name := fmt.Sprintf("someLongServiceName%d", i)
			services = append(services, name)
			declaration := `(args: {kind: "a"|"b"}) => Promise<unknown>` + Summary(strings.Repeat("żółć <b> ", i%30))
			eager = append(eager, Eager{name + ".getItem", declaration})
		}
		d, _ := Describe(services, nil, "America/Argentina/Buenos_Aires")
		if size := listSize(d); size > 3500 {
			t.Errorf("%d services take %d bytes", count, size)
		}
		if named := strings.Count(d.Search, "someLong"); named < count && !strings.HasSuffix(d.Search, fmt.Sprintf("and %d more", count-named)) {
			t.Errorf("%d services: some are left out silently: %s", count, d.Search)
		}

		d, unshown := Describe(services, eager, "UTC")
		if size := listSize(d); size > 6000 || len(d.Execute) > 4096 {
			t.Errorf("%d eager tools take %d bytes, %d in one description", count, size, len(d.Execute))
		}
		shown := strings.Count(d.Execute, "Promise<unknown>")
		if shown+unshown != count || shown < min(count, 5) || unshown > 0 && strings.Count(d.Execute, ".getItem") == shown {
			t.Errorf("%d eager tools: %d shown and %d not: %s", count, shown, unshown, d.Execute)
		}
	}
}
