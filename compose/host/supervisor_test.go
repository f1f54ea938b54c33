package host

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"speedwave/compose/internal/jsonfile"
)

func TestASupervisorEndsWhenAnotherHasTakenItsPlace(t *testing.T) {
	h := Host{RunDir: t.TempDir()}
	if err := jsonfile.Write(filepath.Join(h.RunDir, wantedFile), wanted{}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- Supervise(ctx, h.RunDir) }()
	if err := await(ctx, func() bool { _, alive := h.report(); return alive }); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(h.RunDir, wantedFile), filepath.Join(h.RunDir, lockFile)); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; err == nil {
		t.Error("it ran on, although no command could have stopped it")
	}
}
