package project

import (
	"errors"
	"testing"

	"speedwave/workers/remote"
)

func TestRollbackKeepsARenewedLogin(t *testing.T) {
	p := Project{Home: Home(t.TempDir()), Name: "acme"}
	store := func(value string) error {
		return errors.Join(p.StoreSecret("notes", remote.GrantFile, []byte(value)), p.StoreSecret("notes", "key", []byte(value)))
	}
	if err := store("old"); err != nil {
		t.Fatal(err)
	}
	restore, err := p.Checkpoint("notes")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(store("new"), restore()); err != nil {
		t.Fatal(err)
	}
	if got, err := p.Secrets("notes"); err != nil || got[remote.GrantFile] != "new" || got["key"] != "old" {
		t.Errorf("got %v, %v", got, err)
	}
}
