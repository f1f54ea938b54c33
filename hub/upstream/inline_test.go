package upstream

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestALineIsReusedOnlyWhileItIsSound(t *testing.T) {
	var dials, requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusEarlyHints)
		if string(body) == "close" {
			w.Header().Set("Connection", "close")
		}
		_, _ = w.Write(body)
	}))
	defer server.Close()
	c := New(server.URL, func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, address)
	})
	defer c.Close()
	for i, step := range []struct {
		body  string
		read  int
		dials int32
		then  func()
	}{
		{"first", 5, 1, nil},
		{"left unread", 4, 1, nil},
		{"close", 5, 2, nil},
		{"before a restart", 16, 3, server.CloseClientConnections},
		{"after it", 8, 4, nil},
		{"last", 4, 4, nil},
	} {
		response, failure := c.send(context.WithValue(t.Context(), callKey{}, true), http.MethodPost, http.Header{}, []byte(step.body))
		if failure != nil {
			t.Fatalf("%s: %v", step.body, failure)
		}
		got := make([]byte, step.read)
		_, err := io.ReadFull(response.Body, got)
		if response.Body.Close(); err != nil || string(got) != step.body[:step.read] || dials.Load() != step.dials || int(requests.Load()) != i+1 {
			t.Fatalf("%s: got %q, %v, after %d dials and %d requests", step.body, got, err, dials.Load(), requests.Load())
		}
		if step.then != nil {
			step.then()
		}
	}
}
