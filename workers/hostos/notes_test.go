package hostos

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"speedwave/workers/kit/kittest"
)

func (d desk) expectNotes(args string, want ...string) {
	d.t.Helper()
	var got []string
	for _, match := range kittest.Get[[]noteMatch](d.Worker, "listNotes", "%s", args) {
		got = append(got, strings.TrimSpace(match.Title+" "+match.Excerpt+match.Error))
	}
	if !cmp.Equal(got, want) {
		d.t.Errorf("listNotes(%s) = %q, want %q", args, got, want)
	}
}

func TestNotes(t *testing.T) {
	dir := t.TempDir()
	d := deskIn(t, dir)
	d.expectNotes(`{}`)
	kittest.Get[noteInfo](d.Worker, "createNote", `{"title":"meetings/Q1: $(plan)","body":"# Plan\nShip it"}`)
	kittest.Get[noteInfo](d.Worker, "createNote", `{"title":"Ideas.md","body":"none"}`)
	d.refuses(`the note "Ideas" exists`, "createNote", `{"title":"ideas","body":"other"}`)
	d.refuses(`the note "Ideas" exists`, "updateNote", `{"title":"meetings/Q1: $(plan)","body":"lost","new_title":"IDEAS"}`)
	d.expectNotes(`{}`, "Ideas", "meetings/Q1: $(plan)")
	d.expectNotes(`{"search":"SHIP"}`, "meetings/Q1: $(plan) Ship it")

	kittest.Get[noteInfo](d.Worker, "updateNote", `{"title":"meetings/q1: $(plan)","append":"Shipped","new_title":"done/Q1"}`)
	if got := readFile(t, filepath.Join(dir, "notes", "done", "Q1.md")); got != "# Plan\nShip it\nShipped" {
		t.Errorf("the file holds %q", got)
	}
	kittest.Get[noteInfo](d.Worker, "updateNote", `{"title":"Ideas","body":"","new_title":"ideas"}`)
	if got := kittest.Get[note](d.Worker, "getNote", `{"title":"Ideas"}`); got.Body != "" {
		t.Errorf("got %+v", got)
	}
	kittest.Get[noteInfo](d.Worker, "deleteNote", `{"title":"done/Q1"}`)
	d.expectNotes(`{}`, "ideas")
	d.refuses("no note is called", "getNote", `{"title":"done/Q1"}`)
	d.refuses("at most 8 MiB", "createNote", `{"title":"big","body":%q}`, strings.Repeat("a", maxNoteMiB<<20+1))
}

func TestParallelAppendsAllArrive(t *testing.T) {
	d := fileDesk(t)
	kittest.Get[noteInfo](d.Worker, "createNote", `{"title":"log","body":""}`)
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() { d.Call("updateNote", `{"title":"log","append":"x\n"}`) })
	}
	calls.Wait()
	if got := kittest.Get[note](d.Worker, "getNote", `{"title":"log"}`); got.Body != strings.Repeat("x\n", 10) {
		t.Errorf("got %q", got.Body)
	}
}

func TestNotesAsPeopleSaveThem(t *testing.T) {
	dir := t.TempDir()
	d := deskIn(t, dir)
	for name, content := range map[string]string{"crlf.md": "a\r\nż\r\n", "bom.MD": "\ufeffa\nż\n", "wide.md": utf16("a\r\nż\r\n")} {
		writeFile(t, filepath.Join(dir, "notes", name), content)
		if got := kittest.Get[note](d.Worker, "getNote", `{"title":%q}`, titleOf(name)); got.Body != "a\nż\n" {
			t.Errorf("%s reads as %q", name, got.Body)
		}
	}
	writeFile(t, filepath.Join(dir, "notes", "latin.md"), "caf\xe9")
	const unreadable = `the note "latin" cannot be read: it is not UTF-8 text; save it as UTF-8`
	d.refuses(unreadable, "updateNote", `{"title":"latin","append":"x"}`)
	d.expectNotes(`{"search":"caf"}`, "latin "+unreadable)
}

func TestNothingOutsideTheNotesFolderIsReached(t *testing.T) {
	dir := t.TempDir()
	outside := filepath.Join(dir, "private.md")
	writeFile(t, outside, "confidential")
	d := deskIn(t, dir)
	kittest.Get[noteInfo](d.Worker, "createNote", `{"title":"mine","body":"text"}`)
	for link, target := range map[string]string{"up": "..", "link.md": outside} {
		if err := os.Symlink(target, filepath.Join(dir, "notes", link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, title := range []string{"../private", "a/../../private", outside, `..\private`, "up/private", "link", ".git/config", "", "a\n.md"} {
		d.Fail("getNote", `{"title":%q}`, title)
		d.Fail("createNote", `{"title":%q,"body":"x"}`, title)
		d.Fail("updateNote", `{"title":%q,"body":"x"}`, title)
		d.Fail("updateNote", `{"title":"mine","new_title":%q}`, title)
	}
	d.Fail("createNote", `{"title":"up/new","body":"x"}`)
	d.Fail("deleteNote", `{"title":"up/private"}`)
	found := d.Call("listNotes", `{"search":"confid"}`)
	if entries, _ := os.ReadDir(dir); len(entries) != 2 || readFile(t, outside) != "confidential" || strings.Contains(string(found.Value), "confidential") {
		t.Errorf("the folder holds %v, and a search gave %s", entries, found.Value)
	}
}
