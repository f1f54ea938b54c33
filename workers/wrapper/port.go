package wrapper

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"speedwave/hub/mcpwire"
	"speedwave/workers/internal/forward"
)

// httpServer is a child that serves HTTP itself. Requests reach it with a
// loopback Host, which its guard against DNS rebinding expects.
type httpServer struct {
	*child
	address string
	target  *forward.Server
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func accepts(address string) bool {
	connection, err := net.DialTimeout("tcp", address, time.Second)
	if err == nil {
		connection.Close()
	}
	return err == nil
}

func newHTTPServer(c *child, options Options) *httpServer {
	address := loopback(options.Port)
	c.silence = fmt.Errorf("it does not listen on %s", address)
	c.watch(func() { c.copyFrom(c.stdout) })
	transport := forward.Transport(nil, nil)
	transport.IdleConnTimeout = time.Second // below that of Node, uvicorn and gunicorn
	return &httpServer{child: c, address: address, target: forward.NewServer("http://"+address+options.Path, transport)}
}

func (s *httpServer) start(ctx context.Context) error {
	for !accepts(s.address) {
		select {
		case <-time.After(25 * time.Millisecond):
		case <-s.gone:
			return s.exit()
		case <-ctx.Done():
			return s.silence
		}
	}
	return nil
}

func (s *httpServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	credentials := forward.Credentials{Scrubber: s.scrubber, Fix: "turn off the server's own authentication, as only the hub can reach it"}
	if err := s.target.Forward(w, r, credentials); err != nil {
		mcpwire.NewReply(w).Fail(err)
	}
}
