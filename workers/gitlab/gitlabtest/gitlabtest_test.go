package gitlabtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func ask(s *Server, token, route, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request, answer := httptest.NewRequest(method, SubPath+"/api/v4"+path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Private-Token", token)
	s.ServeHTTP(answer, request)
	return answer
}

// The worker's tests prove something only while the stand-in refuses what GitLab would not act on.
func TestWhatIsUnknownIsRefused(t *testing.T) {
	for _, c := range []struct {
		token, route, body string
		status             int
		says               string
	}{
		{Token, "GET /projects/group%2Fsub%2Fapp/merge_requests/1", "", http.StatusOK, Title},
		{"other", "GET /user", "", http.StatusUnauthorized, "Unauthorized"},
		{Token, "GET /projects/8", "", http.StatusNotFound, "Project Not Found"},
		{Token, "GET /projects/7/merge_requests/99", "", http.StatusNotFound, "Not found"},
		{Token, "GET /projects/7/merge_requests?colour=red", "", http.StatusBadRequest, "colour is unknown"},
		{Token, "POST /projects/7/merge_requests/1/notes", "{}", http.StatusBadRequest, "body is missing"},
	} {
		if got := ask(New(), c.token, c.route, c.body); got.Code != c.status || !strings.Contains(got.Body.String(), c.says) {
			t.Errorf("%s: %d %s", c.route, got.Code, got.Body)
		}
	}
}

func TestListsComeInPagesOfAtMost100(t *testing.T) {
	s := New()
	s.Set("labels", make([]Record, 130))
	for page, want := range map[string]struct {
		items int
		next  string
	}{"1": {100, "2"}, "2": {30, ""}} {
		got := ask(s, Token, "GET /projects/7/labels?per_page=500&page="+page, "")
		var items []Record
		if err := json.Unmarshal(got.Body.Bytes(), &items); err != nil || len(items) != want.items ||
			got.Header().Get("X-Next-Page") != want.next || got.Header().Get("X-Total") != "130" {
			t.Errorf("page %s: %d items, %v, %v", page, len(items), got.Header(), err)
		}
	}
}
