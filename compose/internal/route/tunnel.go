// Package route makes the connections that leave a role: through the gate, the
// bridge or a company's proxy. Every hop is an HTTP CONNECT tunnel, so TLS ends
// at the worker and a failure to connect always means that nothing was sent.
package route

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Dial opens a connection, as [net.Dialer.DialContext] does.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// setupTimeout bounds the opening of one hop.
const setupTimeout = 30 * time.Second

// Direct dials without any hop.
func Direct(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: setupTimeout}
	return dialer.DialContext(ctx, network, address)
}

// Through returns a Dial that asks the gate at the given address for each connection.
func Through(gate string) Dial {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		conn, err := Direct(ctx, "tcp", gate)
		if err != nil {
			return nil, fmt.Errorf("the gate is not answering: %w", err)
		}
		return Tunnel(ctx, conn, address, nil)
	}
}

// Refusal is a hop's answer to a tunnel that it did not open.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Is makes a refusal on principle an [fs.ErrPermission], which no retry cures.
func (r *Refusal) Is(target error) bool {
	return target == fs.ErrPermission && r.Status == http.StatusForbidden
}

// Tunnel asks the other end of conn for a connection to target. It closes conn on failure.
func Tunnel(ctx context.Context, conn net.Conn, target string, header http.Header) (_ net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer func() {
		if !stop() {
			err = fmt.Errorf("connecting to %s: %w", target, ctx.Err())
		}
		if err != nil {
			conn.Close()
		}
	}()

	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: header}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		reason := response.Status
		if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
			text, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
			reason = strings.TrimSpace(string(text))
		}
		return nil, &Refusal{Status: response.StatusCode, Reason: reason}
	}
	return &bufferedConn{Conn: conn, reader: reader}, nil
}

// Accept answers a CONNECT request and returns the client's end of the tunnel.
func Accept(w http.ResponseWriter) (net.Conn, error) {
	conn, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		conn.Close()
		return nil, err
	}
	return &bufferedConn{Conn: conn, reader: buffers.Reader}, nil
}

// Splice copies between two connections until both have ended, and closes them.
func Splice(a, b net.Conn) {
	defer a.Close()
	defer b.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		pour(a, b)
	}()
	pour(b, a)
	<-done
}

// pour passes the end of the input on, so that a server sees its client leave
// and a client that only stopped writing still gets its answer.
func pour(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil {
		from.Close()
		to.Close()
		return
	}
	_ = CloseWrite(to)
}

// CloseWrite tells the other end that no more will come.
func CloseWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close() // on a stream of the bridge, this leaves the reading half open
}

// bufferedConn keeps the bytes that were read past the HTTP header.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *bufferedConn) Read(p []byte) (int, error) {
	if c.reader.Buffered() > 0 {
		return c.reader.Read(p)
	}
	return c.Conn.Read(p)
}

func (c *bufferedConn) CloseWrite() error { return CloseWrite(c.Conn) }

// NetConn returns the connection below, unless bytes of it wait here.
func (c *bufferedConn) NetConn() net.Conn {
	if c.reader.Buffered() > 0 {
		return nil
	}
	return c.Conn
}
