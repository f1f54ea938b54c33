package hostos

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

// A quirk answers a request in place of a plain CalDAV server, as the issue trackers report of real ones.
type quirk func(r *http.Request, body string) (status int, answer string)

func multistatus(responses ...string) string {
	return `<multistatus xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav">` + strings.Join(responses, "") + "</multistatus>"
}

func response(href, props string) string {
	return "<response><href>" + href + "</href><propstat><prop>" + props + "</prop><status>HTTP/1.1 200 OK</status></propstat></response>"
}

func stored(href, etag, event string) string {
	return response(href, "<getetag>"+etag+"</getetag><C:calendar-data>"+html.EscapeString(ics(event))+"</C:calendar-data>")
}

func quirkyDesk(t *testing.T, entries string, odd quirk) desk {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, answer := odd(r, string(body))
		switch {
		case status != 0:
		case r.Method == "REPORT" || strings.HasSuffix(r.URL.Path, ".ics") && r.Method == "PROPFIND":
			status, answer = http.StatusMultiStatus, multistatus(entries)
		case r.Method == "PROPFIND":
			status, answer = http.StatusMultiStatus, multistatus(response("/cal/", `<resourcetype><collection/><C:calendar/></resourcetype>
				<current-user-principal><href>/me/</href></current-user-principal>
				<C:calendar-user-address-set><href>mailto:kim@example.com</href></C:calendar-user-address-set>`))
		default:
			status = http.StatusNoContent
		}
		w.Header().Set("Content-Type", "application/xml")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	env := kit.Env{DataDir: t.TempDir(), Settings: map[string]string{"caldav_url": server.URL + "/cal"}}
	return desk{Worker: kittest.Start(t, Definition(), env), t: t}
}

func plain(*http.Request, string) (int, string) { return 0, "" }

func TestAChangeIsAlwaysConditional(t *testing.T) {
	for _, c := range []struct{ etag, accepted, sent, refusal string }{
		{`"7"`, `"7"`, `"7"`, ""},
		{"Y2FsOi8v", "Y2FsOi8v", "Y2FsOi8v", ""},
		{`W/"7"`, `W/"7"`, `W/"7"`, ""},
		{`W/"7"`, `"7"`, `W/"7" "7"`, ""},
		{`W/"7"`, "nothing", `W/"7" "7"`, `the ETag is still W/"7"`},
		{"", "", "", "sent no ETag"},
		{"*", "*", "", "sent no ETag"},
	} {
		for tool, args := range map[string]string{"updateEvent": `{"id":"a","summary":"new"}`, "deleteEvent": `{"id":"a"}`} {
			var sent []string
			d := quirkyDesk(t, stored("/cal/a%2Fb%40c.ics", c.etag, vevent("a", "A", "01")), func(r *http.Request, _ string) (int, string) {
				if r.Method == http.MethodPut || r.Method == http.MethodDelete {
					if sent = append(sent, r.Header.Get("If-Match")); r.Header.Get("If-Match") != c.accepted || r.RequestURI != "/cal/a%2Fb%40c.ics" {
						return http.StatusPreconditionFailed, ""
					}
				}
				return 0, ""
			})
			d.expect("2027-03-01", "2027-03-02", "2027-03-01/2027-03-02 A")
			if c.refusal == "" {
				d.event(tool, "%s", args)
			} else {
				d.refuses(c.refusal, tool, "%s", args)
			}
			if got := strings.Join(sent, " "); got != c.sent {
				t.Errorf("%s with the ETag %s sent %s", tool, c.etag, got)
			}
		}
	}
}

func TestAServerLikeICloud(t *testing.T) {
	itself := `<response><href>/cal/</href><propstat><prop><C:calendar-data/></prop><status>HTTP/1.1 404 Not Found</status></propstat></response>`
	entries := itself + stored("https://p1.example.com/cal/1.ics", `"1"`, vevent("a", "A", "01")) +
		stored("2.ics", `"2"`, vevent("b", "B", "02", "ATTENDEE;PARTSTAT=DECLINED:mailto:kim@example.com"))
	var written []string
	d := quirkyDesk(t, entries, func(r *http.Request, body string) (int, string) {
		if r.Method == http.MethodPut {
			written = append(written, r.URL.Path)
		} else if strings.Contains(body, "prop-filter") {
			return http.StatusPreconditionFailed, ""
		}
		return 0, ""
	})
	a, b := d.event("updateEvent", `{"id":"a","summary":"A"}`), d.event("updateEvent", `{"id":"b","summary":"B"}`)
	if !a.Busy || b.Busy || d.summaries(march) != "A B" || !slices.Equal(written, []string{"/cal/1.ics", "/cal/2.ics"}) {
		t.Errorf("got %+v and %+v, and wrote %q", a, b, written)
	}
}

func TestABadResourceCostsOnlyItself(t *testing.T) {
	holding := func(text string) string {
		return strings.Replace(stored("/cal/bad.ics", `"1"`, vevent("b", "TEXT", "02")), "TEXT", text, 1)
	}
	for _, bad := range []string{
		holding("a\x0bb"), holding("a&#11;b"), holding("a&#x1B;b"), holding("caf\xe9"), holding("a\nCLASS;b"),
		response("/cal/bad.ics", `<getetag>"1"</getetag>`),
		"<response><href>/cal/bad.ics</href><status>HTTP/1.1 403 Forbidden</status></response>",
		"<response><href>/cal/</href><status>HTTP/1.1 507 Insufficient Storage</status></response>",
	} {
		d := quirkyDesk(t, bad+stored("/cal/100%.ics", `"1"`, vevent("a", "A", "01")), plain)
		d.refuses(`"/cal/`, "listEvents", march)
		d.event("updateEvent", `{"id":"a","summary":"A"}`)
		if got := d.summaries(marchOrRest); got != "A" {
			t.Errorf("beside %q it listed %q", bad, got)
		}
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	for answer, want := range map[string]string{
		"<need-privileges/>":                                      "ask its owner",
		"<s:exception/><C:max-resource-size/>":                    "shorten its description",
		"<C:min-date-time/>":                                      "min-date-time",
		"<s:exception/><s:message>Calendar is locked</s:message>": "Calendar is locked",
	} {
		d := quirkyDesk(t, "", func(r *http.Request, _ string) (int, string) {
			if r.Method != http.MethodPut {
				return 0, ""
			}
			return http.StatusForbidden, fmt.Sprintf(`<error xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav" xmlns:s="http://sabredav.org/ns">%s</error>`, answer)
		})
		if got := d.Fail("createEvent", `{"summary":"s","start":"2027-03-01"}`); !strings.Contains(got, want) || strings.Contains(got, "caldav_password") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACalendarIsNamedWithOrWithoutAccents(t *testing.T) {
	a := newAccount(t)
	for path, name := range map[string]string{"a": "Święta", "b": "Sąd", "c": "Sád"} {
		a.addCalendar(path, name, "VEVENT")
	}
	for typed, want := range map[string]string{"swieta": "<nil>", "SĄD": "<nil>", "sad": `"sad" could mean "Sád" (c), "Sąd" (b)`} {
		env := a.env(radicale.url)
		env.Settings["calendar"] = typed
		if got := fmt.Sprint(Definition().Check(t.Context(), env)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
