package hostos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"speedwave/workers/hostos/internal/calendar"
	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func fileDesk(t *testing.T) desk { return deskIn(t, t.TempDir()) }

func deskIn(t *testing.T, dir string) desk {
	return desk{
		Worker: kittest.Start(t, Definition(), kit.Env{DataDir: dir, Settings: map[string]string{"timezone": "Europe/Warsaw"}}), t: t,
		put: func(folder, name, content string) { writeFile(t, filepath.Join(dir, folder, name+".ics"), content) },
		get: func(folder, name string) string { return readFile(t, filepath.Join(dir, folder, name+".ics")) },
	}
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := ics("BEGIN:VEVENT", "UID:a", "SUMMARY:Żubr, C:\\x", "DTSTART;TZID=Europe/London:20270301T090000", "DURATION:PT1H", "RRULE:FREQ=DAILY;COUNT=1", "END:VEVENT")
	for name, content := range map[string]string{
		"clean":             clean,
		"LF":                strings.ReplaceAll(clean, "\r", ""),
		"CR":                strings.ReplaceAll(clean, "\n", ""),
		"BOM":               "\ufeff" + clean,
		"UTF-16":            utf16(clean),
		"no last line end":  strings.TrimSpace(clean),
		"blank lines":       "\r\n" + strings.ReplaceAll(clean, "\r\n", "\r\n\r\n"),
		"trailing spaces":   strings.ReplaceAll(clean, "\r\n", "  \r\n"),
		"fold in a letter":  strings.Replace(clean, "Ż", "\xc5\r\n \xbb", 1),
		"lower case":        strings.NewReplacer("BEGIN:VEVENT", "begin:vevent", "DTSTART;TZID", "dtstart;tzid", "FREQ=DAILY", "freq=daily").Replace(clean),
		"a second calendar": ics("BEGIN:VTODO", "UID:b", "END:VTODO") + clean,
	} {
		t.Run(name, func(t *testing.T) {
			d := fileDesk(t)
			d.put("calendar", "saved", content)
			d.expect("2027-03-01", "2027-04-01", "2027-03-01T09:00:00Z/10:00:00Z Żubr, C:\\x")
		})
	}
}

func TestBrokenFileIsNamed(t *testing.T) {
	event := func(lines ...string) string { return ics("BEGIN:VEVENT", strings.Join(lines, "\r\n"), "END:VEVENT") }
	for want, content := range map[string]string{
		"holds no calendar":                     "",
		"cut short":                             outlookSeries[:len(outlookSeries)-20],
		"no calendar":                           "not a calendar",
		"line 6 or the next is not of the form": event("UID:a", "SUMMARY;A=b"),
		"not UTF-8":                             event("UID:a", "SUMMARY:caf\xe9"),
		"has no UID":                            event("DTSTART:20270301"),
		"needs one DTSTART":                     event("UID:a"),
		`DTSTART: "3/1/27" is not`:              event("UID:a", "DTSTART:3/1/27"),
		"ends before it starts":                 event("UID:a", "DTSTART:20270302", "DTEND:20270301"),
		"has no VTIMEZONE":                      event("UID:a", "DTSTART;TZID=Pacific Standard Time:20270301T090000"),
		"RANGE is not supported":                event("UID:a", "DTSTART:20270301", "RECURRENCE-ID;RANGE=THISANDFUTURE:20270301"),
		"BEGIN has no END":                      strings.Repeat("BEGIN:VCALENDAR\n", 100),
	} {
		d := fileDesk(t)
		d.put("calendar", "bad", content)
		good := d.event("createEvent", `{"summary":"Good","start":"2027-03-01"}`)
		if got := d.Fail("listEvents", `{"start":"2027-03-01","end":"2027-03-02"}`); !strings.Contains(got, `"calendar/bad.ics"`) || !strings.Contains(got, want) {
			t.Errorf("got %q, want the file's name and %q", got, want)
		}
		d.event("updateEvent", `{"id":%q,"summary":"Still good"}`, good.ID)
		if rest := kittest.Get[[]calendar.Event](d.Worker, "listEvents", `{"start":"2027-03-01","end":"2027-03-02","skip_broken":true}`); len(rest) != 1 || d.get("calendar", "bad") != content {
			t.Errorf("%s: listed %+v, and left %q", want, rest, d.get("calendar", "bad"))
		}
	}
}

func TestExportWithManyEvents(t *testing.T) {
	d := fileDesk(t)
	d.put("calendar", "export", ics("X-WR-CALNAME:Home",
		"BEGIN:VEVENT", "UID:floating", "SUMMARY:Run", "DTSTART:20270327T070000", "DURATION:P1D", "RDATE:20270401T070000", "END:VEVENT",
		"BEGIN:VEVENT", "UID:birthday", "SUMMARY:Cake", "DTSTART;VALUE=DATE:16040329", "RRULE:FREQ=YEARLY",
		"BEGIN:X-PLACE", "NAME:Home", "END:X-PLACE", "END:VEVENT",
		"BEGIN:VEVENT", "UID:guest", "SUMMARY:Once", "RECURRENCE-ID:20270330T100000Z", "DTSTART:20270330T110000Z", "END:VEVENT"))
	listed := d.expect("2027-03-01", "2027-05-01", "2027-03-27T07:00+01:00/07:00+02:00 Run", "2027-03-29/2027-03-30 Cake",
		"2027-03-30T13:00+02:00/13:00+02:00 Once", "2027-04-01T07:00+02:00/07:00+02:00 Run")
	d.event("deleteEvent", `{"id":%q}`, listed[0].ID)
	d.event("deleteEvent", `{"id":%q}`, listed[2].ID)
	d.event("updateEvent", `{"id":"birthday","description":%q}`, strings.Repeat("ż", 200))
	d.expect("2027-03-01", "2027-05-01", "2027-03-29/2027-03-30 Cake", "2027-04-01T07:00+02:00/07:00+02:00 Run")

	stored := d.get("calendar", "export")
	if !strings.Contains(stored, "X-WR-CALNAME:Home") || !strings.Contains(stored, "BEGIN:X-PLACE\r\nNAME:Home") {
		t.Errorf("lost something:\n%s", stored)
	}
	for line := range strings.SplitSeq(stored, "\r\n") {
		if len(line) > 75 || !utf8.ValidString(line) {
			t.Errorf("badly folded: %q", line)
		}
	}
}
