package local

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"speedwave/compose/internal/jsonfile"
)

func TestASupervisorEndsWhenAnotherHasTakenItsPlace(t *testing.T) {
	p := processes{runDir: t.TempDir()}
	if err := jsonfile.Write(filepath.Join(p.runDir, wantedFile), wanted{}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- Supervise(ctx, p.runDir) }()
	if err := await(ctx, func() bool { _, alive := p.report(); return alive }); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(p.runDir, wantedFile), filepath.Join(p.runDir, lockFile)); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; err == nil {
		t.Error("it ran on, although no command could have stopped it")
	}
}
