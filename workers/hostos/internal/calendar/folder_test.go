package calendar

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"speedwave/workers/hostos/internal/textfile"
)

func TestFileChangedDuringAnEditIsKept(t *testing.T) {
	dir := t.TempDir()
	c := New(Folder(dir), time.UTC, textfile.History(t.TempDir()))
	event, err := c.CreateEvent(t.Context(), NewEvent{Summary: "s", Start: "2027-03-01"})
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(dir, "calendar", event.ID+".ics")
	err = c.edit(t.Context(), events, event.ID, func(*series) error { return os.WriteFile(file, []byte("theirs"), 0o600) })
	if content, _ := os.ReadFile(file); !errors.Is(err, textfile.ErrChanged) || string(content) != "theirs" {
		t.Errorf("got %v, and the file holds %q", err, content)
	}
}

// Whatever a file holds, reading it neither panics nor hangs, and what is written back means the same.
func FuzzFile(f *testing.F) {
	f.Add("BEGIN:VCALENDAR\nBEGIN:VTIMEZONE\nTZID:z\nBEGIN:STANDARD\nDTSTART:20001029T030000\nRRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10\n" +
		"TZOFFSETFROM:+0200\nTZOFFSETTO:+0100\nEND:STANDARD\nEND:VTIMEZONE\nBEGIN:VEVENT\nUID:a\nDTSTART;TZID=z:20270301T090000\nDURATION:P1DT1H\n" +
		"RRULE:FREQ=MONTHLY;BYDAY=1MO,2TU;BYSETPOS=1;COUNT=9\nEXDATE:20270405\nEND:VEVENT\n" +
		"BEGIN:VEVENT\nUID:a\nRECURRENCE-ID:20270503T080000Z\nDTSTART:20270504\nEND:VEVENT\nEND:VCALENDAR\n")
	count := func(o *object) (total int) {
		for _, s := range o.series(events, time.UTC) {
			if sc, err := s.schedule(); err == nil {
				found, _ := sc.during(newYear(2027), newYear(2028))
				total += len(found)
			}
		}
		return total
	}
	f.Fuzz(func(t *testing.T, content string) {
		first := decode(content)
		written := string(encode(first.parts...))
		if strings.Contains(content, "\r\n") && written != content {
			t.Fatalf("wrote back %q", written)
		}
		before := count(first)
		for _, part := range first.parts {
			if part.name != "" && part.err == nil {
				part.source = "" // as an edit does
			}
		}
		if after := count(decode(string(encode(first.parts...)))); before != after {
			t.Errorf("%d occurrences became %d", before, after)
		}
	})
}

// The budget charges a call ten times the size of the files that it reads.
func TestReadingAFileStaysWithinItsCharge(t *testing.T) {
	const event = "BEGIN:VEVENT\r\nUID:e%d\r\nDTSTART:20270301T090000Z\r\nSUMMARY:Meeting\r\nDESCRIPTION:%s\r\n%sEND:VEVENT\r\n"
	attendees := strings.Repeat("ATTENDEE;ROLE=REQ-PARTICIPANT;PARTSTAT=ACCEPTED;CN=Kim:mailto:kim@example.com\r\n", 3)
	export := []byte("BEGIN:VCALENDAR\r\n")
	for i := range 4000 {
		export = fmt.Appendf(export, event, i, strings.Repeat("agenda ", 20), attendees)
	}
	dir := t.TempDir()
	huge := filepath.Join(dir, "calendar", "huge.ics")
	if err := errors.Join(os.Mkdir(filepath.Dir(huge), 0o700), os.WriteFile(huge, nil, 0o600), os.Truncate(huge, maxFileMiB<<20+1),
		os.WriteFile(filepath.Join(dir, "calendar", "export.ics"), export, 0o600)); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	all, broken, err := New(Folder(dir), time.UTC, "").search(t.Context(), query{kind: events})
	runtime.ReadMemStats(&after)
	if used := int(after.TotalAlloc - before.TotalAlloc); used > 10*len(export) || len(all) != 4000 || err != nil {
		t.Errorf("%d bytes gave %d events and %v, and took %d", len(export), len(all), err, used)
	}
	if !strings.Contains(fmt.Sprint(broken), "larger than 64 MiB") {
		t.Errorf("got %v", broken)
	}
}
