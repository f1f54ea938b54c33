package hostos

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"speedwave/workers/kit/kittest"
)

func TestNotificationTextStaysText(t *testing.T) {
	n := notification{Title: `-e" & beep & "`, Body: `--help $(echo x) <b>C:\new</b>`}
	if got := n.command("darwin"); !slices.Equal(got[len(got)-3:], []string{"--", n.Title, n.Body}) || strings.Contains(strings.Join(got[:len(got)-3], " "), "beep") {
		t.Errorf("on macOS: %q", got)
	}
	if got := n.command("linux"); !slices.Equal(got[len(got)-3:], []string{"--", n.Title, `--help $(echo x) &lt;b&gt;C:\\new&lt;/b&gt;`}) {
		t.Errorf("on Linux: %q", got)
	}
}

func TestNotify(t *testing.T) {
	d, dir := fileDesk(t), t.TempDir()
	t.Setenv("PATH", dir)
	n := notification{Title: "-u $(echo x)", Body: "a; b\n`c`"}
	argv := n.command(runtime.GOOS)
	install := func(script string) {
		if err := os.WriteFile(filepath.Join(dir, argv[0]), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	d.refuses("is not installed", "notify", `{"title":"t"}`)
	install("echo no display >&2; exit 1")
	d.refuses("no display", "notify", `{"title":"t"}`)
	d.refuses("control characters", "notify", `{"title":"\u001b[2J"}`)

	install(`printf '%s|' "$@" > "$0.args"`)
	kittest.Get[delivery](d.Worker, "notify", `{"title":%q,"body":%q}`, n.Title, n.Body)
	if got := readFile(t, filepath.Join(dir, argv[0]+".args")); !strings.HasSuffix(got, "|--|"+n.Title+"|"+n.Body+"|") {
		t.Errorf("the program got %q", got)
	}
}
