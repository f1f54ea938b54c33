package hostos

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"speedwave/workers/hostos/internal/calendar"
	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

const march = `{"start":"2027-03-01","end":"2027-04-01"}`

func vevent(uid, summary, day string, more ...string) string {
	lines := append([]string{"BEGIN:VEVENT", "UID:" + uid, "DTSTAMP:20270101T000000Z", "SUMMARY:" + summary, "DTSTART;VALUE=DATE:202703" + day}, more...)
	return strings.Join(append(lines, "END:VEVENT"), "\r\n")
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// history returns all that is kept below a folder of the history.
func history(t *testing.T, dir, folder string) (all string) {
	files, _ := filepath.Glob(filepath.Join(dir, "history", folder, "*"))
	for _, file := range files {
		all += readFile(t, file)
	}
	return all
}

func TestPrivateEntriesShowOnlyTheirTimes(t *testing.T) {
	inBothStores(t, func(t *testing.T, d desk) {
		d.put("calendar", "a", ics(
			vevent("a", "clinic", "01", "CLASS:private", "RRULE:FREQ=DAILY;COUNT=2", "LOCATION:clinic", "DESCRIPTION:clinic",
				"URL:https://clinic.example", "ORGANIZER:mailto:clinic@example.com", "ATTENDEE:mailto:clinic@example.com"),
			vevent("a", "clinic again", "05", "RECURRENCE-ID;VALUE=DATE:20270302")))
		d.put("reminders", "r", ics("BEGIN:VTODO", "UID:r", "CLASS:CONFIDENTIAL", "SUMMARY:clinic", "DESCRIPTION:clinic", "END:VTODO"))
		d.expect("2027-03-01", "2027-04-01", "2027-03-01/2027-03-02 Private", "2027-03-05/2027-03-06 Private")
		for tool, args := range map[string]string{"listEvents": `{"start":"2027-03-01","end":"2027-04-01","search":"clinic"}`, "listReminders": `{"search":"clinic"}`} {
			if got := d.Call(tool, "%s", args); string(got.Value) != "[]" || len(got.Meta.Notices) != 1 {
				t.Errorf("%s found %s, with the notices %q", tool, got.Value, got.Meta.Notices)
			}
		}
		d.refuses("summary: the entry is private", "updateEvent", `{"id":"a","summary":"Private"}`)
		d.refuses("description: the entry is private", "updateReminder", `{"id":"r","description":""}`)
		for _, call := range [][2]string{
			{"listEvents", march}, {"getEvent", `{"id":"a"}`}, {"updateEvent", `{"id":"a#20270301","start":"2027-03-09"}`}, {"deleteEvent", `{"id":"a#20270302"}`},
			{"listReminders", `{}`}, {"getReminder", `{"id":"r"}`}, {"updateReminder", `{"id":"r","completed":true}`}, {"deleteReminder", `{"id":"r"}`},
		} {
			if got := string(d.Call(call[0], "%s", call[1]).Value); strings.Contains(got, "clinic") || !strings.Contains(got, `"private":true`) {
				t.Errorf("%s gave %s", call[0], got)
			}
		}
		if stored := d.get("calendar", "a"); strings.Count(stored, "SUMMARY:clinic") != 2 {
			t.Errorf("the moved occurrence lost its title:\n%s", stored)
		}
	})
}

func TestEventsWithOneUIDHaveAnIDEach(t *testing.T) {
	d := fileDesk(t)
	d.put("calendar", "x", ics(vevent("x", "First", "01")))
	d.put("calendar", "export", ics(vevent("x", "Second", "02"), vevent("x", "Third", "03"), vevent("x", "Fourth", "04")))
	listed := kittest.Get[[]calendar.Event](d.Worker, "listEvents", march)
	d.refuses(listed[0].ID+` in "calendar/x.ics"`, "deleteEvent", `{"id":"x"}`)
	d.event("deleteEvent", `{"id":%q}`, listed[1].ID)
	d.refuses("no event has the id", "deleteEvent", `{"id":%q}`, listed[1].ID)
	d.event("deleteEvent", `{"id":%q}`, listed[2].ID)
	d.event("updateEvent", `{"id":%q,"summary":"Last"}`, listed[3].ID)
	d.event("deleteEvent", `{"id":%q}`, listed[0].ID)
	if rest := d.expect("2027-03-01", "2027-04-01", "2027-03-04/2027-03-05 Last"); rest[0].ID != "x" {
		t.Errorf("got the id %s", rest[0].ID)
	}
}

func TestWhatIsReplacedOrDeletedIsKept(t *testing.T) {
	dir := t.TempDir()
	d := deskIn(t, dir)
	d.put("calendar", "export", ics(vevent("../a", "Plan", "01", "DESCRIPTION:unseen"), vevent("b", "Other", "02")))
	d.event("updateEvent", `{"id":"../a","description":"new"}`)
	if got := history(t, dir, "calendar/%2Fa"); !strings.Contains(got, "DESCRIPTION:unseen") || strings.Contains(got, "UID:b") {
		t.Errorf("kept %q", got)
	}
	writeFile(t, filepath.Join(dir, "notes", "plan.md"), "one\n")
	for _, args := range []string{`"append":"two"`, `"body":"zero\none\ntwo"`, `"body":"three"`} {
		kittest.Get[noteInfo](d.Worker, "updateNote", `{"title":"plan",%s}`, args)
	}
	kittest.Get[noteInfo](d.Worker, "deleteNote", `{"title":"plan"}`)
	if got := history(t, dir, "notes/plan"); got != "zero\none\ntwothree" {
		t.Errorf("kept %q", got)
	}

	must(t, os.RemoveAll(filepath.Join(dir, "history")))
	writeFile(t, filepath.Join(dir, "history"), "not a folder")
	d.refuses("could not be kept", "deleteEvent", `{"id":"b"}`)
	d.event("getEvent", `{"id":"b"}`)
}

func TestAnAppendKeepsWhatAnOpenProgramWrites(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "notes", "log.md")
	writeFile(t, name, "a")
	theirs, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	kittest.Get[noteInfo](deskIn(t, dir).Worker, "updateNote", `{"title":"log","append":"b\n"}`)
	_, err = theirs.WriteString("c\n")
	must(t, err, theirs.Close())
	if got := readFile(t, name); got != "a\nb\nc\n" {
		t.Errorf("got %q", got)
	}
}

func TestEditsKeepLinksAndModes(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	d := deskIn(t, dir)
	in := func(name string) string { return filepath.Join(dir, name) }
	writeFile(t, in("notes/day.md"), "old")
	writeFile(t, in("notes/twice.md"), "old")
	synced := filepath.Join(outside, "a.ics")
	writeFile(t, synced, ics(vevent("a", "Board", "01")))
	must(t, os.Mkdir(in("calendar"), 0o700), os.Chmod(in("notes/day.md"), 0o664), os.Chmod(synced, 0o640),
		os.Symlink(in("notes/day.md"), in("notes/today.md")), os.Link(in("notes/twice.md"), in("twice.md")), os.Symlink(outside, in("notes/vault")),
		os.Symlink(synced, in("calendar/a.ics")), os.Symlink(outside, in("calendar/work")), os.Symlink(".", in("calendar/loop")))

	d.expect("2027-03-01", "2027-04-01", "2027-03-01/2027-03-02 Board")
	d.event("updateEvent", `{"id":"a","summary":"new"}`)
	kittest.Get[noteInfo](d.Worker, "updateNote", `{"title":"today","body":"new"}`)
	kittest.Get[noteInfo](d.Worker, "updateNote", `{"title":"twice","body":"new"}`)
	for name, mode := range map[string]fs.FileMode{synced: 0o640, in("notes/day.md"): 0o664, in("twice.md"): 0o600} {
		if info, err := os.Stat(name); err != nil || info.Mode() != mode || !strings.Contains(readFile(t, name), "new") {
			t.Errorf("%s is %v and holds %q", name, info.Mode(), readFile(t, name))
		}
	}
	d.expectNotes(`{}`, "day", "today", "twice", "vault/ no notes in this folder are listed: "+errOutside.Error())

	d.event("deleteEvent", `{"id":"a"}`)
	d.expect("2027-03-01", "2027-04-01")
	must(t, os.Remove(outside))
	d.refuses(`"calendar/work"`, "listEvents", march)
	if got := d.Call("listEvents", `{"start":"2027-03-01","end":"2027-04-01","skip_broken":true}`); !strings.Contains(fmt.Sprint(got.Meta.Notices), "left out 1") {
		t.Errorf("got the notices %q", got.Meta.Notices)
	}
}

func TestAnEndedCallWritesNothing(t *testing.T) {
	dir := t.TempDir()
	service, err := open(kit.Env{DataDir: dir})
	must(t, err)
	h := service.(*host)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, errNote := withNotes(notebook.create, true)(h, ended, newNote{noteTitle: noteTitle{"n"}})
	_, errEvent := h.CreateEvent(ended, calendar.NewEvent{Summary: "s", Start: "2027-03-01"})
	if files, _ := filepath.Glob(filepath.Join(dir, "*", "*")); errNote == nil || errEvent == nil || len(files) > 0 {
		t.Errorf("got %v and %v, and the files %v", errNote, errEvent, files)
	}
}
