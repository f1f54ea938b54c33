package hostos

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"speedwave/workers/hostos/internal/calendar"
	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

const marchOrRest = `{"start":"2027-03-01","end":"2027-04-01","skip_broken":true}`

func (d desk) summaries(args string) string {
	d.t.Helper()
	listed := kittest.Get[[]calendar.Event](d.Worker, "listEvents", "%s", args)
	return strings.Join(kit.Each(listed, func(e calendar.Event) string { return e.Summary }), " ")
}

func TestOddLinesAreReadAndKept(t *testing.T) {
	for _, line := range []string{
		`X-APPLE-STRUCTURED-LOCATION;VALUE=URI;X-ADDRESS=High Street 1\\nFlat \"A\";X-TITLE=Home:geo:1.5,2.5`,
		"X-APPLE-STRUCTURED-LOCATION;VALUE=URI;X-TITLE=High Street 1\nLeeds\nEngland:geo:1.5,2.5",
		"X-APPLE-STRUCTURED-LOCATION;X-TITLE=\"High Street 1\nLeeds\":geo:1.5,2.5",
		`X-OPEN;A="never closed:1`,
		"X-LATIN:caf\xe9",
		`ATTENDEE;CN=Kim "K" Lee;RSVP:mailto:kim@example.com`,
		`ORGANIZER;CN="Lee: Kim";SENT-BY="mailto:a@example.com":mailto:kim@example.com`,
		"LOCATION:High Street 1\nLeeds",
		"BEGIN:VALARM\r\nTRIGGER:-PT5M\r\nBEGIN:VLOCATION\r\nUID:l\r\nEND:VLOCATION\r\nEND:VALARM",
	} {
		d := fileDesk(t)
		odd := vevent("b", "B", "02", line, "URL:https://example.com")
		d.put("calendar", "export", ics(vevent("a", "A", "01"), odd, vevent("c", "C", "03")))
		d.event("updateEvent", `{"id":"a","summary":"A2"}`)
		d.event("deleteEvent", `{"id":"c"}`)
		if stored := d.get("calendar", "export"); !strings.Contains(stored, odd) {
			t.Errorf("an edit of others damaged %q:\n%s", line, stored)
		}
		own := d.event("updateEvent", `{"id":"b","summary":"B2"}`)
		if stored := d.get("calendar", "export"); !strings.Contains(stored, line) || own.URL == "" || d.summaries(march) != "A2 B2" {
			t.Errorf("its own edit damaged %q:\n%s", line, stored)
		}
	}
}

func TestABadEntryCostsOnlyItself(t *testing.T) {
	whole := vevent("b", "secret", "02")
	for _, bad := range []string{
		vevent("b", "secret", "02", "RRULE FREQ=DAILY"),
		vevent("b", "secret", "02", `CLASS;A="b:PRIVATE`),
		vevent("b", "secret caf\xe9", "02"),
		vevent("b", "secret", "02", "BEGIN:VALARM"),
		vevent("b", "secret", "02", "END:VALARM"),
		strings.TrimSuffix(whole, "\r\nEND:VEVENT"),
		strings.TrimPrefix(whole, "BEGIN:VEVENT\r\n"),
		strings.Replace(whole, "END:VEVENT", "END:VTODO", 1),
		strings.Replace(whole, "BEGIN:VEVENT", "BEGIN:VEVNT", 1),
		"BEGIN:VTIMEZONE\r\nTZID:zone\r\n" + strings.Replace(whole, "VALUE=DATE:20270302", "TZID=zone:20270302T090000", 1),
	} {
		for _, export := range []string{ics(vevent("a", "A", "01"), bad, vevent("c", "C", "03")), ics(vevent("a", "A", "01"), vevent("c", "C", "03"), bad)} {
			d := fileDesk(t)
			d.put("calendar", "export", export)
			if got := d.Fail("listEvents", march); !strings.Contains(got, "export.ics") || strings.Contains(got, "secret") {
				t.Errorf("%q: got %q", bad, got)
			}
			d.event("updateEvent", `{"id":"c","summary":"C2"}`)
			if got := d.summaries(marchOrRest); got != "A C2" || len(d.Call("listEvents", marchOrRest).Meta.Notices) != 1 {
				t.Errorf("%q: listed %q", bad, got)
			}
			d.event("deleteEvent", `{"id":"a"}`)
			d.event("deleteEvent", `{"id":"c"}`)
			if stored := d.get("calendar", "export"); stored != ics(bad) {
				t.Errorf("%q became %q", bad, stored)
			}
		}
	}
}

func TestAnExportThatIsCutShortKeepsItsWholeEntries(t *testing.T) {
	export := ics(vevent("a", "A", "01"), vevent("b", "B", "02"))
	for cut, want := range map[int]string{len("END:VCALENDAR\r\n"): "A B", 40: "A"} {
		d := fileDesk(t)
		d.put("calendar", "export", export[:len(export)-cut])
		d.refuses("cut short", "listEvents", march)
		if got := d.summaries(marchOrRest); got != want {
			t.Errorf("listed %q, want %q", got, want)
		}
	}
}

func TestFixedAlarmsMoveWithTheirEntry(t *testing.T) {
	const (
		task    = "DTSTART;TZID=Europe/Warsaw:20270327T090000\r\nDUE;TZID=Europe/Warsaw:20270327T090000"
		meeting = "DTSTART;TZID=Europe/Warsaw:20270327T090000"
		daily   = "\r\nRRULE:FREQ=DAILY"
	)
	alarm := func(at string, more ...string) string {
		return strings.Join(append(append([]string{"BEGIN:VALARM", "ACTION:DISPLAY", "TRIGGER;VALUE=DATE-TIME:" + at}, more...), "END:VALARM"), "\r\n")
	}
	alarms := []string{
		alarm("20270327T080000Z", "ACKNOWLEDGED:20270327T080100Z"), alarm("20270327T070000Z"),
		alarm("20270327T081000Z", "RELATED-TO;RELTYPE=SNOOZE:1"), alarm("19760401T005545Z", "X-APPLE-PROXIMITY:ARRIVE"),
	}
	for _, c := range []struct{ kind, times, change, want string }{
		{"VTODO", task, `"id":"x","due":"2027-04-10T12:00"`, "0410T1000 0410T0900 0401T0055"},
		{"VTODO", meeting + "\r\nDURATION:PT1H", `"id":"x","due":"2027-03-27T12:00"`, "0327T1000 0327T0900 0401T0055"},
		{"VTODO", task, `"id":"x","due":"2027-04-10"`, "0410T0700 0410T0600 0401T0055"},
		{"VTODO", task + daily, `"id":"x","completed":true`, "0328T0700 0328T0600 0401T0055"},
		{"VTODO", task, `"id":"x","due":""`, "0327T0700 0327T0810 0401T0055"},
		{"VTODO", task, `"id":"x","summary":"other"`, "0327T0800 0327T0700 0327T0810 0401T0055"},
		{"VEVENT", meeting, `"id":"x","start":"2027-03-26T10:00"`, "0326T0900 0326T0800 0401T0055"},
		{"VEVENT", meeting, `"id":"x","end":"2027-03-27T15:00"`, "0327T0800 0327T0700 0327T0810 0401T0055"},
		{"VEVENT", meeting + daily, `"id":"x#20270329T070000Z","start":"2027-03-29T11:00"`, "0327T0800 0327T0700 0327T0810 0401T0055 0329T0900 0329T0800 0401T0055"},
	} {
		d, folder, tool := fileDesk(t), "calendar", "updateEvent"
		if c.kind == "VTODO" {
			folder, tool = "reminders", "updateReminder"
		}
		d.put(folder, "x", ics("BEGIN:"+c.kind, "UID:x", "SUMMARY:s", c.times, strings.Join(alarms, "\r\n"), "END:"+c.kind))
		d.event(tool, "{%s}", c.change)
		found := regexp.MustCompile(`TRIGGER.*:\d{4}(.{9})`).FindAllStringSubmatch(d.get(folder, "x"), -1)
		if got := strings.Join(kit.Each(found, func(m []string) string { return m[1] }), " "); got != c.want {
			t.Errorf("%s: rings at %s, want %s", c.change, got, c.want)
		}
	}
}

func TestWhichEventsTakeUpTime(t *testing.T) {
	dir := t.TempDir()
	declined := func(who string) string { return "ATTENDEE;CN=\"A;b\";PARTSTAT=DECLINED:MAILTO:" + who }
	writeFile(t, filepath.Join(dir, "calendar", "export.ics"), ics("X-WR-CALNAME:owner@example.com",
		vevent("plain", "s", "01", "TRANSP:OPAQUE", "STATUS:TENTATIVE"),
		vevent("transparent", "s", "02", "TRANSP:TRANSPARENT"),
		vevent("cancelled", "s", "03", "STATUS:CANCELLED"),
		vevent("mine", "s", "04", declined("Kim@example.com")),
		vevent("owner", "s", "05", declined("owner@example.com")),
		vevent("theirs", "s", "06", declined("lee@example.com"), "ATTENDEE;PARTSTAT=ACCEPTED:mailto:kim@example.com"),
		vevent("private", "s", "07", "CLASS:PRIVATE", declined("kim@example.com")),
		vevent("series", "s", "08", "RRULE:FREQ=DAILY;COUNT=2"),
		vevent("series", "s", "09", "RECURRENCE-ID;VALUE=DATE:20270309", declined("kim@example.com"))))
	worker := kittest.Start(t, Definition(), kit.Env{DataDir: dir, Settings: map[string]string{"email": "k@example.com, kim@example.com"}})
	got := kit.Each(kittest.Get[[]calendar.Event](worker, "listEvents", march), func(e calendar.Event) string {
		return fmt.Sprint(e.ID, " ", e.Busy, e.Declined)
	})
	if diff := cmp.Diff([]string{
		"plain true []", "transparent false []", "cancelled false []", "mine false [Kim@example.com]", "owner false [owner@example.com]",
		"theirs true [lee@example.com]", "private false []", "series#20270308 true []", "series#20270309 false [kim@example.com]",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAccentsNeedNotBeTyped(t *testing.T) {
	d := fileDesk(t)
	d.put("calendar", "a", ics(vevent("a", "Łukasz", "01"), vevent("b", "Zurich", "02")))
	for search, want := range map[string]string{"lukasz": "Łukasz", "ZÜRICH": "Zurich"} {
		if got := d.summaries(fmt.Sprintf(`{"start":"2027-03-01","end":"2027-04-01","search":%q}`, search)); got != want {
			t.Errorf("%s found %q", search, got)
		}
	}
	for _, title := range []string{"Łoś", "los", "sąd", "sád", "Cafe\u0301"} {
		kittest.Get[noteInfo](d.Worker, "createNote", `{"title":%q,"body":"żółw"}`, title)
	}
	for typed, want := range map[string]string{"ŁOŚ": "Łoś", "LOS": "los", "cafe": "Cafe\u0301"} {
		if got := kittest.Get[note](d.Worker, "getNote", `{"title":%q}`, typed); got.Title != want {
			t.Errorf("%s gave %s", typed, got.Title)
		}
	}
	d.refuses(`could mean any of ["sád" "sąd"]`, "deleteNote", `{"title":"sad"}`)
	d.refuses("exists", "createNote", `{"title":"café","body":""}`)
	d.expectNotes(`{"search":"LOS"}`, "los", "Łoś")
	d.expectNotes(`{"search":"zolw","limit":1}`, "Cafe\u0301 żółw")
}

func TestAListPastTheLimitIsRefusedBeforeItIsBuilt(t *testing.T) {
	d := fileDesk(t)
	d.put("calendar", "a", ics(vevent("a", "s", "01", "RRULE:FREQ=DAILY", "LOCATION:"+strings.Repeat("x", 1<<20))))
	d.refuses("larger than 96 MiB; read it in parts", "listEvents", `{"start":"2027-03-01","end":"2029-03-01"}`)
	if got := d.summaries(`{"start":"2027-03-01","end":"2029-03-01","limit":2}`); got != "s s" {
		t.Errorf("got %q", got)
	}
}
