package textfile

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestWritesNeverUndoAnother(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	const name = "plans/a.md"
	step := func(err, wantErr error, want string) {
		t.Helper()
		if got, _ := Read(t.Context(), root.FS(), name, 1); !errors.Is(err, wantErr) || string(got) != want {
			t.Fatalf("got %v and %q, want %v and %q", err, got, wantErr, want)
		}
		if left, _ := fs.ReadDir(root.FS(), "plans"); len(left) != 1 {
			t.Fatalf("a draft was left behind: %v", left)
		}
	}
	ctx := t.Context()
	step(Create(ctx, root, name, []byte("one")), nil, "one")
	step(Create(ctx, root, name, []byte("other")), fs.ErrExist, "one")
	step(Append(ctx, root, name, []byte(" two")), nil, "one two")
	step(Replace(ctx, root, name, []byte("one"), []byte("new")), ErrChanged, "one two")
	step(Replace(ctx, root, name, []byte("one two"), []byte("new")), nil, "new")
}
