package hostos

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"speedwave/workers/hostos/internal/calendar"
	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

// A desk is a running worker, and the way in that another program has to its calendar.
type desk struct {
	kittest.Worker
	t   *testing.T
	put func(folder, name, content string)
	get func(folder, name string) string
}

// inBothStores runs a test on files and on Radicale, in the zone of Warsaw,
// where clocks go forward on 2027-03-28 and back on 2027-10-31.
func inBothStores(t *testing.T, test func(*testing.T, desk)) {
	t.Run("files", func(t *testing.T) { test(t, fileDesk(t)) })
	t.Run("caldav", func(t *testing.T) { test(t, caldavDesk(t)) })
}

func (d desk) event(tool, args string, values ...any) calendar.Event {
	d.t.Helper()
	return kittest.Get[calendar.Event](d.Worker, tool, args, values...)
}

// expect compares the events of a period, as "start/end summary", and returns them.
func (d desk) expect(from, to string, want ...string) []calendar.Event {
	d.t.Helper()
	events := kittest.Get[[]calendar.Event](d.Worker, "listEvents", `{"start":%q,"end":%q}`, from, to)
	var got []string
	for _, e := range events {
		end := e.End
		if !e.AllDay {
			end = end[len("2027-03-28T"):]
		}
		got = append(got, strings.NewReplacer(":00+", "+", ":00-", "-").Replace(e.Start+"/"+end)+" "+e.Summary)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		d.t.Fatalf("events from %s to %s (-want +got):\n%s", from, to, diff)
	}
	return events
}

func (d desk) refuses(want, tool, args string, values ...any) {
	d.t.Helper()
	if got := d.Fail(tool, args, values...); !strings.Contains(got, want) {
		d.t.Errorf("%s(%s) said %q, want %q", tool, fmt.Sprintf(args, values...), got, want)
	}
}

func ics(lines ...string) string {
	return "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//Other//EN\r\n" + strings.Join(lines, "\r\n") + "\r\nEND:VCALENDAR\r\n"
}

func TestSingleEvent(t *testing.T) {
	inBothStores(t, func(t *testing.T, d desk) {
		summary := "Przegląd, część 1; a\\n\nEND:VEVENT " + strings.Repeat("ż", 90)
		created := d.event("createEvent", `{"summary":%q,"start":"2027-03-28T07:00:00.000Z","end":"2027-03-28 10:30","location":"Room 4","alerts":[10,0]}`, summary)
		want := calendar.Event{ID: created.ID, Busy: true, Summary: summary, Start: "2027-03-28T09:00:00+02:00", End: "2027-03-28T10:30:00+02:00", Location: "Room 4", Alerts: []int{10, 0}}
		if got := d.event("getEvent", `{"id":%q}`, created.ID); !cmp.Equal(got, want) || !cmp.Equal(created, want) {
			t.Errorf("created %+v and read %+v, want %+v", created, got, want)
		}
		d.expect("2027-03-28T10:30", "2027-03-30")
		d.expect("2027-03-27", "2027-03-28T09:00")

		if moved := d.event("updateEvent", `{"id":%q,"summary":"Review","start":"2027-03-29T14:00","location":"","alerts":[]}`, created.ID); moved.Location != "" || moved.Alerts != nil {
			t.Errorf("the location or an alert stayed: %+v", moved)
		}
		d.expect("2027-03-29", "2027-03-29", "2027-03-29T14:00+02:00/15:30+02:00 Review")
		d.event("updateEvent", `{"id":%q,"timezone":"America/New_York"}`, created.ID)
		d.expect("2027-03-29T15:00", "2027-03-29T15:01", "2027-03-29T08:00-04:00/09:30-04:00 Review")
		d.event("updateEvent", `{"id":%q,"start":"2027-03-30"}`, created.ID)
		d.expect("2027-03-01", "2027-04-01", "2027-03-30/2027-03-31 Review")

		d.event("deleteEvent", `{"id":%q}`, created.ID)
		d.expect("2027-03-01", "2027-04-01")
		d.refuses("no event has the id", "getEvent", `{"id":%q}`, created.ID)
	})
}

func TestSeriesAcrossDaylightSaving(t *testing.T) {
	inBothStores(t, func(t *testing.T, d desk) {
		series := d.event("createEvent", `{"summary":"Sync","start":"2027-03-15T09:00","end":"2027-03-15T09:30","recurrence":"rrule:freq=weekly; until=20270412T070000Z;"}`)
		listed := d.expect("2027-03-01", "2027-05-01",
			"2027-03-15T09:00+01:00/09:30+01:00 Sync", "2027-03-22T09:00+01:00/09:30+01:00 Sync", "2027-03-29T09:00+02:00/09:30+02:00 Sync",
			"2027-04-05T09:00+02:00/09:30+02:00 Sync", "2027-04-12T09:00+02:00/09:30+02:00 Sync")
		if listed[1].SeriesID != series.ID || !strings.Contains(d.get("calendar", series.ID), "TZID:Europe/Warsaw") {
			t.Errorf("got %+v from:\n%s", listed[1], d.get("calendar", series.ID))
		}

		d.event("updateEvent", `{"id":%q,"summary":"Retro"}`, listed[1].ID)
		d.event("deleteEvent", `{"id":%q}`, listed[2].ID)
		d.event("updateEvent", `{"id":%q,"start":"2027-06-01T15:00"}`, listed[3].ID)
		d.expect("2027-03-16", "2027-05-01", "2027-03-22T09:00+01:00/09:30+01:00 Retro", "2027-04-12T09:00+02:00/09:30+02:00 Sync")
		d.expect("2027-06-01", "2027-06-02", "2027-06-01T15:00+02:00/15:30+02:00 Sync")
		d.refuses("has no occurrence", "getEvent", `{"id":%q}`, listed[2].ID)

		// The exceptions and the last occurrence survive a move of the whole series.
		d.event("updateEvent", `{"id":%q,"start":"2027-03-15T11:00","summary":"Weekly"}`, series.ID)
		listed = d.expect("2027-03-01", "2027-07-01",
			"2027-03-15T11:00+01:00/11:30+01:00 Weekly", "2027-03-22T11:00+01:00/11:30+01:00 Retro",
			"2027-04-12T11:00+02:00/11:30+02:00 Weekly", "2027-06-01T15:00+02:00/15:30+02:00 Weekly")
		d.refuses("delete it first (id "+listed[3].ID, "updateEvent", `{"id":%q,"recurrence":"FREQ=WEEKLY;COUNT=3"}`, series.ID)
		d.event("deleteEvent", `{"id":%q}`, listed[3].ID)
		d.event("updateEvent", `{"id":%q,"start":"2027-03-16T11:00","recurrence":"FREQ=WEEKLY;COUNT=3"}`, series.ID)
		d.expect("2027-03-01", "2027-07-01", "2027-03-16T11:00+01:00/11:30+01:00 Weekly", "2027-03-23T11:00+01:00/11:30+01:00 Retro")

		d.event("deleteEvent", `{"id":%q}`, series.ID)
		d.expect("2027-03-01", "2027-07-01")
	})
}

func TestAllDayEvents(t *testing.T) {
	inBothStores(t, func(_ *testing.T, d desk) {
		d.event("createEvent", `{"summary":"Trip","start":"2027-10-30","end":"2027-11-02"}`)
		d.event("createEvent", `{"summary":"Rent","start":"2027-08-31","end":"2027-08-31","recurrence":"FREQ=MONTHLY;BYMONTHDAY=-1;UNTIL=2027-11-30"}`)
		listed := d.expect("2027-10-31T23:30", "2028-02-01", "2027-10-30/2027-11-02 Trip", "2027-10-31/2027-11-01 Rent", "2027-11-30/2027-12-01 Rent")
		d.event("deleteEvent", `{"id":%q}`, listed[1].ID)
		d.event("updateEvent", `{"id":%q,"start":"2027-11-29"}`, listed[2].ID)
		d.expect("2027-09-30", "2028-02-01", "2027-09-30/2027-10-01 Rent", "2027-10-30/2027-11-02 Trip", "2027-11-29/2027-11-30 Rent")
		d.expect("2027-11-02", "2027-11-03")
	})
}

func TestEndlessSeriesWithAnException(t *testing.T) {
	inBothStores(t, func(_ *testing.T, d desk) {
		d.event("createEvent", `{"summary":"Call","start":"2027-03-01T09:00","timezone":"America/New_York","recurrence":"FREQ=WEEKLY;BYDAY=MO"}`)
		first := d.expect("2027-03-01", "2027-03-02", "2027-03-01T09:00-05:00/10:00-05:00 Call")
		d.event("updateEvent", `{"id":%q,"start":"2027-02-01T09:00"}`, first[0].ID)
		d.expect("2027-02-01", "2027-02-02", "2027-02-01T09:00-05:00/10:00-05:00 Call")
		d.expect("2045-07-03", "2045-07-04", "2045-07-03T09:00-04:00/10:00-04:00 Call")
	})
}

func TestReadingsThatClocksSkipOrRepeat(t *testing.T) {
	d := fileDesk(t)
	d.event("createEvent", `{"summary":"Backup","start":"2027-03-27T02:30","end":"2027-03-27T02:45","recurrence":"FREQ=DAILY"}`)
	d.expect("2027-03-28", "2027-03-30", "2027-03-28T03:30+02:00/03:45+02:00 Backup", "2027-03-29T02:30+02:00/02:45+02:00 Backup")
	d.event("createEvent", `{"summary":"Second","start":"2027-10-31T02:30:00+01:00"}`)
	d.expect("2027-10-31", "2027-10-31", "2027-10-31T02:30+02:00/02:45+02:00 Backup", "2027-10-31T02:30+01:00/03:30+01:00 Second")
}

func TestSeriesAtAForeignOffsetKeepsItsWeekday(t *testing.T) {
	d := fileDesk(t)
	d.event("createEvent", `{"summary":"Tokyo","start":"2027-03-22T07:00:00+09:00","recurrence":"FREQ=WEEKLY;BYDAY=MO;COUNT=2"}`)
	d.expect("2027-03-01", "2027-05-01", "2027-03-22T07:00+09:00/08:00+09:00 Tokyo", "2027-03-29T07:00+09:00/08:00+09:00 Tokyo")
}

func TestUpdateKeepsWhatItDoesNotKnow(t *testing.T) {
	inBothStores(t, func(t *testing.T, d desk) {
		kept := []string{"X-TEAM;X-SCOPE=\"a:b\":blue", "CATEGORIES:Work,Q1", "ATTENDEE;PARTSTAT=ACCEPTED:mailto:guest@example.com", "CLASS:PUBLIC",
			"BEGIN:VALARM", "ACTION:DISPLAY", "DESCRIPTION:Soon", "TRIGGER:-PT15M", "END:VALARM"}
		d.put("calendar", "theirs", ics("BEGIN:VEVENT", "UID:1@example.com", "DTSTAMP:20270101T000000Z", "SEQUENCE:4", "SUMMARY:Plan",
			"DTSTART:20270301T080000Z", "DURATION:PT45M", strings.Join(kept, "\r\n"), "END:VEVENT"))
		if got := d.event("updateEvent", `{"id":"1@example.com","start":"2027-03-02T09:00"}`); !cmp.Equal(got.Attendees, []string{"guest@example.com"}) {
			t.Errorf("got %+v", got)
		}
		d.expect("2027-03-01", "2027-03-03", "2027-03-02T09:00+01:00/09:45+01:00 Plan")
		stored := d.get("calendar", "theirs")
		for _, line := range append(kept, "SEQUENCE:5") {
			if !strings.Contains(stored, "\n"+line+"\r") {
				t.Errorf("%s is not in:\n%s", line, stored)
			}
		}
	})
}

// outlookSeries has a Windows zone name, which only its VTIMEZONE explains.
var outlookSeries = ics("BEGIN:VTIMEZONE", "TZID:Eastern Standard Time",
	"BEGIN:STANDARD", "DTSTART:16011104T020000", "RRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11", "TZOFFSETFROM:-0400", "TZOFFSETTO:-0500", "END:STANDARD",
	"BEGIN:DAYLIGHT", "DTSTART:16010311T020000", "RRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3", "TZOFFSETFROM:-0500", "TZOFFSETTO:-0400", "END:DAYLIGHT",
	"END:VTIMEZONE", "BEGIN:VEVENT", "UID:outlook", "DTSTAMP:20270101T000000Z", "SUMMARY;LANGUAGE=en-us:Staff",
	`DTSTART;TZID="Eastern Standard Time":20270301T100000`, `DTEND;TZID="Eastern Standard Time":20270301T110000`, "RRULE:FREQ=WEEKLY;COUNT=4;BYDAY=MO",
	`EXDATE;TZID="Eastern Standard Time":20270301T100000,20270322T100000`, "END:VEVENT")

func TestOutlookZone(t *testing.T) {
	inBothStores(t, func(_ *testing.T, d desk) {
		d.put("calendar", "outlook", outlookSeries)
		listed := d.expect("2027-03-01", "2027-04-01", "2027-03-08T10:00-05:00/11:00-05:00 Staff", "2027-03-15T10:00-04:00/11:00-04:00 Staff")
		d.event("updateEvent", `{"id":%q,"start":"2027-03-15T12:00"}`, listed[1].ID)
		d.expect("2027-03-09", "2027-04-01", "2027-03-15T12:00-04:00/13:00-04:00 Staff")
	})
}

func TestParallelEditsOfOneSeries(t *testing.T) {
	inBothStores(t, func(t *testing.T, d desk) {
		series := d.event("createEvent", `{"summary":"Daily","start":"2027-03-01","recurrence":"FREQ=DAILY;COUNT=6"}`)
		var calls sync.WaitGroup
		for day := 2; day <= 6; day++ {
			calls.Go(func() {
				if result := d.Call("deleteEvent", `{"id":"%s#2027030%d"}`, series.ID, day); result.IsError {
					t.Error(result.Content)
				}
			})
		}
		calls.Wait()
		d.expect("2027-03-01", "2027-04-01", "2027-03-01/2027-03-02 Daily")
	})
}

func TestBadEventArguments(t *testing.T) {
	d := fileDesk(t)
	for args, want := range map[string]string{
		`"start":"03/04/2027"`:                                     `start: "03/04/2027" is not a date or time`,
		`"start":"2027-02-30"`:                                     "is not a date or time",
		`"start":"2027-03-01T10:00","end":"2027-03-01T09:00"`:      "is before the start",
		`"start":"2027-03-01","end":"2027-03-01T09:00"`:            "two dates",
		`"start":"2027-03-01T10:00","timezone":"Mars/Base"`:        "timezone: ",
		`"start":"2027-03-01T10:00","location":"a\u0000"`:          "location: a calendar cannot hold the control character U+0000",
		`"start":"2027-03-01","recurrence":"weekly"`:               "is not a rule such as",
		`"start":"2027-03-01","recurrence":"FREQ=DAILY;COUNT=0"`:   "COUNT must be",
		`"start":"2027-03-01","recurrence":"FREQ=WEEKLY;BYDAY=WE"`: "next occurrence is 2027-03-03",
		`"start":"2027-03-01","recurrence":"FREQ=DAILY\nX-A:b"`:    "is not a rule such as",

		`"start":"2027-03-01","recurrence":"FREQ=MONTHLY;BYDAY=40MO"`:                "more than five weeks",
		`"start":"2027-03-01","recurrence":"FREQ=DAILY;UNTIL=20270101"`:              "has no occurrence",
		`"start":"2027-03-01","recurrence":"FREQ=DAILY;COUNT=2;UNTIL=20280101"`:      "not both",
		`"start":"2027-03-01T10:00","recurrence":"FREQ=HOURLY;INTERVAL=2;BYHOUR=11"`: "repeats too finely",
		`"start":"2027-03-01T10:00+05:30","recurrence":"FREQ=DAILY"`:                 "needs its zone",
	} {
		d.refuses(want, "createEvent", `{"summary":"s",%s}`, args)
	}
	d.refuses("summary: is empty", "createEvent", `{"summary":" ","start":"2027-03-01"}`)
	d.refuses("is not after start", "listEvents", `{"start":"2027-03-02","end":"2027-03-01"}`)
	d.refuses("no event has the id", "deleteEvent", `{"id":"../reminders/x"}`)
	d.expect("2000-01-01", "2100-01-01")

	series := d.event("createEvent", `{"summary":"s","start":"2027-03-01","recurrence":"FREQ=DAILY"}`)
	d.refuses("nothing to change", "updateEvent", `{"id":%q}`, series.ID)
	d.refuses("belongs to the whole series", "updateEvent", `{"id":"%s#20270302","recurrence":""}`, series.ID)
	d.refuses("has 1096 items", "listEvents", `{"start":"2027-03-01","end":"2030-03-01"}`)
	if got := kittest.Get[[]calendar.Event](d.Worker, "listEvents", `{"start":"2027-03-01","end":"2030-03-01","search":"S","offset":1,"limit":1}`); len(got) != 1 || got[0].Start != "2027-03-02" {
		t.Errorf("got %+v", got)
	}
}

func TestReminders(t *testing.T) {
	inBothStores(t, func(t *testing.T, d desk) {
		call := func(tool, args string, values ...any) calendar.Reminder {
			t.Helper()
			return kittest.Get[calendar.Reminder](d.Worker, tool, args, values...)
		}
		expect := func(args string, want ...string) {
			t.Helper()
			var got []string
			for _, r := range kittest.Get[[]calendar.Reminder](d.Worker, "listReminders", "%s", args) {
				got = append(got, strings.TrimSpace(r.Summary+" "+r.Due))
			}
			if !cmp.Equal(got, want) {
				t.Errorf("listReminders(%s) = %q, want %q", args, got, want)
			}
		}
		someday := call("createReminder", `{"summary":"Read","priority":9}`)
		pay := call("createReminder", `{"summary":"Pay","due":"2027-04-01T08:00"}`)
		d.put("reminders", "plants", ics("BEGIN:VTODO", "UID:plants", "DTSTAMP:20270101T000000Z", "SUMMARY:Water",
			"DTSTART;VALUE=DATE:20270301", "DUE;VALUE=DATE:20270302", "RRULE:FREQ=WEEKLY;COUNT=2", "END:VTODO"))
		expect(`{}`, "Water 2027-03-02", "Pay 2027-04-01T08:00:00+02:00", "Read")
		if stored := d.get("reminders", pay.ID); !strings.Contains(stored, "TRIGGER;RELATED=END:") {
			t.Errorf("no alarm in:\n%s", stored)
		}
		expect(`{"due_before":"2027-04-01"}`, "Water 2027-03-02")

		call("updateReminder", `{"id":"plants","completed":true}`)
		call("updateReminder", `{"id":%q,"completed":true,"due":""}`, pay.ID)
		expect(`{}`, "Water 2027-03-09", "Read")
		call("updateReminder", `{"id":"plants","completed":true}`)
		if got := call("getReminder", `{"id":%q}`, someday.ID); got != someday || got.Priority != 9 {
			t.Errorf("got %+v, want %+v", got, someday)
		}
		d.refuses("priority: ", "updateReminder", `{"id":%q,"priority":10}`, someday.ID)
		call("deleteReminder", `{"id":%q}`, someday.ID)
		expect(`{}`)
		expect(`{"include_completed":true}`, "Water 2027-03-09", "Pay")
		d.expect("2027-01-01", "2028-01-01")
	})
}

func TestBadSettings(t *testing.T) {
	for want, env := range map[string]kit.Env{
		"timezone: ":    {Settings: map[string]string{"timezone": "CEST"}},
		"caldav_url: ":  {Settings: map[string]string{"caldav_user": "me"}},
		"caldav_user: ": {Settings: map[string]string{"caldav_url": "http://127.0.0.1"}, Secrets: map[string]string{"caldav_password": "word"}},
	} {
		env.DataDir = t.TempDir()
		if _, err := Definition().Handler(env); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s…", err, want)
		}
	}
}
