package bridge

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
)

func TestGatheredWritesArriveInOrderUntilTheConnectionFails(t *testing.T) {
	near, far := net.Pipe()
	conn, sent := gather(near), make([]byte, 20*maxGathered)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	failure := make(chan error)
	go func() {
		var err error
		for part := range slices.Chunk(sent, 777) {
			_, err = conn.Write(part)
		}
		for err == nil {
			_, err = conn.Write(sent)
		}
		failure <- err
	}()
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(far, got); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("other bytes have arrived: %v", err)
	}
	far.Close()
	if err := <-failure; !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("the writer was told %v", err)
	}
}
