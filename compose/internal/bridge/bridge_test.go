package bridge

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"speedwave/compose/internal/jsonfile"
	"speedwave/hub/control"
)

func TestALinkOpensTheServicesThatTheConfigHasNow(t *testing.T) {
	tracker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer tracker.Close()
	link := NewLink(func() string { return control.HashToken("token") }, zerolog.Nop())
	defer link.Close()
	gate := httptest.NewServer(link)
	defer gate.Close()
	file := filepath.Join(t.TempDir(), "config.json")
	configure := func(services map[string]Service) {
		if err := jsonfile.Write(file, Config{Services: services}); err != nil {
			t.Fatal(err)
		}
	}
	configure(map[string]Service{"tracker": {Network: "tcp", Address: tracker.Listener.Addr().String()}})
	go Run(t.Context(), Options{Gate: gate.Listener.Addr().String(), Token: "token", ConfigFile: file, Log: zerolog.Nop()})

	conn, err := link.Open(t.Context(), "tracker", "localhost:3000")
	for tries := 0; errors.Is(err, ErrAbsent) && tries < 30; tries++ {
		conn, err = link.Open(t.Context(), "tracker", "localhost:3000")
	}
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	if status, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "418") {
		t.Errorf("got %q, %v", status, err)
	}
	configure(nil)
	if _, err := link.Open(t.Context(), "tracker", "localhost:3000"); err == nil || !strings.Contains(err.Error(), "no service") {
		t.Errorf("a service that was taken away gave %v", err)
	}
}
