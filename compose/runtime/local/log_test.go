package local

import (
	"bufio"
	"io"
	"os"
	"testing"
)

func TestAFollowedLogLosesNoLineAtRotation(t *testing.T) {
	p := processes{logDir: t.TempDir()}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(p.log(t.Context(), "hub", true, writer)) }()
	lines := bufio.NewScanner(reader)
	expect := func(want string) {
		t.Helper()
		if !lines.Scan() || lines.Text() != want {
			t.Fatalf("got %q, %v; want %q", lines.Text(), lines.Err(), want)
		}
	}

	old, err := os.Create(p.logFile("hub"))
	if err != nil {
		t.Fatal(err)
	}
	defer old.Close()
	_, _ = old.WriteString("first\n")
	expect("first")
	_, _ = old.WriteString("last of the old\n")
	if os.Rename(old.Name(), old.Name()+".1") != nil || os.WriteFile(old.Name(), []byte("first of the new\n"), 0o600) != nil {
		t.Fatal("cannot rotate the log")
	}
	expect("last of the old")
	expect("first of the new")
}
