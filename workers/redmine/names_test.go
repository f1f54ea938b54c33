package redmine_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"speedwave/workers/kit/kittest"
)

func TestAccentsCountOnlyWhereTheyTellNamesApart(t *testing.T) {
	worker := standIn(t, "/trackers.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"trackers":[{"id":1,"name":"Błąd"},{"id":2,"name":"Łaska"},{"id":3,"name":"Laską"}]}`)
	})
	for name, want := range map[string]string{"blad": "5", "Bła\u0328d": "5", "łaska": "3", "LASKĄ": "2"} {
		if got := succeeds(worker, "countIssues", `{"tracker":"%s"}`, name); got != want {
			t.Errorf("%s: counted %s, want %s", name, got, want)
		}
	}
	contains(t, worker.Fail("countIssues", `{"tracker":"laska"}`), "ambiguous", "Łaska", "Laską")
}

func TestAnAccountIsFoundAsPeopleTypeItsName(t *testing.T) {
	s := newSite(t)
	surname := unique("Żuk")
	outsider := s.member("Łukasz", "no role")
	s.api(http.MethodPut, fmt.Sprintf("/users/%d.json", outsider.ID), `{"user":{"lastname":%q}}`, surname)
	for _, name := range []string{"Łukasz " + surname, "lukasz " + strings.Replace(surname, "Ż", "z", 1), outsider.Login} {
		contains(t, succeeds(s.Worker, "getUser", `{"user":%q}`, name), outsider.Login)
		if got := kittest.Get[[]account](s.Worker, "listUsers", `{"name":%q}`, name); len(got) != 1 || got[0].ID != outsider.ID {
			t.Errorf("%s: listed %v", name, got)
		}
	}
	contains(t, succeeds(s.Worker, "listUsers", `{"name":" "}`), `"login":"admin"`)
	contains(t, succeeds(s.Worker, "countIssues", `{"assignee":"admin"}`), "0")
}

// Redmine 6 refuses an empty name, and an empty status unless a filter in the long form overrules it.
func TestRedmine6ListsAccounts(t *testing.T) {
	const total = 2100
	worker := standIn(t, "/users.json", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		offset, _ := strconv.Atoi(query.Get("offset"))
		switch {
		case !query.Has("f[]") && (query.Has("status") || query.Has("name") && query.Get("name") == ""):
			w.WriteHeader(http.StatusUnprocessableEntity)
		case query.Get("name") == "Zielińska" || query.Get("name") == "zz":
			fmt.Fprint(w, `{"users":[{"id":9000,"login":"zz","firstname":"Zofia","lastname":"Zielińska"}],"total_count":1}`)
		case query.Has("name"):
			fmt.Fprint(w, `{"users":[],"total_count":0}`)
		default:
			var users []string
			for id := offset + 10; id < offset+110; id++ {
				users = append(users, fmt.Sprintf(`{"id":%d,"login":"u%[1]d"}`, id))
			}
			fmt.Fprintf(w, `{"users":[%s],"total_count":%d}`, strings.Join(users, ","), total)
		}
	})
	contains(t, succeeds(worker, "listUsers", `{"limit":1}`), "u10")
	contains(t, succeeds(worker, "countIssues", `{"assignee":"zz"}`), "0")
	got := worker.Call("listUsers", `{"name":"Zofia Zielińska"}`)
	contains(t, string(got.Value)+fmt.Sprint(got.Meta.Notices), `[{"id":9000,`, "beyond the first 2000 accounts")
}

func TestHoursMayComeAsAFraction(t *testing.T) {
	worker := standIn(t, "/time_entries.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"time_entries":[{"id":1,"hours":"3/2"},{"id":2,"hours":0.33}],"total_count":2}`)
	})
	contains(t, succeeds(worker, "listTimeEntries", `{}`), `"hours":1.5,`, `"hours":0.33,`)
}

func TestAWikiTitleMayLackItsAccents(t *testing.T) {
	s := newSite(t)
	for _, title := range []string{"Żółta łódź", "Łaska", "Laską"} {
		succeeds(s.Worker, "saveWikiPage", `{"title":%q,"text":"About %[1]s"}`, title)
	}
	contains(t, succeeds(s.Worker, "getWikiPage", `{"title":"zolta lodz"}`), "About Żółta łódź")
	contains(t, s.Fail("getWikiPage", `{"title":"laska"}`), "ambiguous", "Łaska", "Laską")
	contains(t, s.Fail("saveWikiPage", `{"title":"zolta lodz","text":"A twin"}`), `"Żółta_łódź" exists`)
	contains(t, succeeds(s.Worker, "saveWikiPage", `{"title":"zolta lodz","text":"New","version":1}`), `"title":"Żółta_łódź","version":2`)
	contains(t, s.Fail("deleteWikiPage", `{"title":"zolta lodz"}`), "nothing was deleted", "Żółta_łódź")
}

func TestAProxysRefusalIsNotTakenForAClosedAPI(t *testing.T) {
	worker := standIn(t, "/users/current.json", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, "<html><title>Request blocked</title>")
	})
	message := worker.Fail("getIssue", `{"id":1}`)
	contains(t, message, "Request blocked", "firewall")
	lacks(t, message, "Enable REST")
}
