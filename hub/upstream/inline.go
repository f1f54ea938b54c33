package upstream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unicode/utf8"
)

const (
	// maxInline is a body that fits a socket's buffer, so that writing it never waits for the worker to read.
	maxInline = 16 << 10
	maxHeader = 1 << 20
)

// inline makes a small call on its caller's goroutine. net/http hands each request to two more, which takes a tenth of
// the time of a script of many calls. All else goes to net/http, whose idle connection also tells of a worker's end.
type inline struct {
	*http.Transport

	mu   sync.Mutex
	idle []*line // the one used last comes last
	// blind is set if connections cannot be asked whether they are still open.
	blind atomic.Bool
}

// A line is a connection to the worker.
type line struct {
	net.Conn
	socket syscall.RawConn
	room   io.LimitedReader
	in     *bufio.Reader
	expiry *time.Timer
}

// callKey marks the context of a tool's call.
type callKey struct{}

var writers = sync.Pool{New: func() any { return bufio.NewWriter(nil) }}

func (t *inline) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if ctx.Value(callKey{}) == nil || request.Method != http.MethodPost || request.ContentLength > maxInline || !isPlain(request.URL) || t.blind.Load() {
		return t.Transport.RoundTrip(request)
	}
	l, err := t.take(ctx, request.URL.Host)
	if err != nil {
		return nil, err
	} else if l == nil {
		return t.Transport.RoundTrip(request)
	}
	httptrace.ContextClientTrace(ctx).GotConn(httptrace.GotConnInfo{Conn: l})
	body := &inlineBody{transport: t, line: l, spare: context.AfterFunc(ctx, func() { l.Close() })}
	response, err := l.exchange(request)
	if err != nil {
		body.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	body.ctx, body.from, body.reusable = ctx, response.Body, !response.Close
	response.Body = body
	return response, nil
}

// isPlain reports whether a URL needs no TLS, and has its address as it is dialled.
func isPlain(u *url.URL) bool {
	return u.Scheme == "http" && u.Port() != "" && utf8.RuneCountInString(u.Host) == len(u.Host)
}

func (l *line) exchange(request *http.Request) (*http.Response, error) {
	out := writers.Get().(*bufio.Writer)
	defer writers.Put(out)
	out.Reset(l)
	_, _ = out.WriteString("POST " + request.URL.RequestURI() + " HTTP/1.1\r\nHost: " + request.URL.Host +
		"\r\nContent-Length: " + strconv.FormatInt(request.ContentLength, 10) + "\r\n") // Flush has any error
	_ = request.Header.Write(out)
	_, _ = out.WriteString("\r\n")
	_, _ = io.Copy(out, request.Body)
	if err := out.Flush(); err != nil {
		return nil, err
	}
	for l.room.N = maxHeader; ; {
		response, err := http.ReadResponse(l.in, request)
		if err != nil || response.StatusCode >= http.StatusOK {
			l.room.N = math.MaxInt64
			return response, err
		}
	}
}

// take returns a line that the worker has not closed, or nil if it cannot tell.
func (t *inline) take(ctx context.Context, address string) (*line, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for l := t.pop(); l != nil; l = t.pop() {
		if l.expiry.Stop() && l.isQuiet() {
			return l, nil
		}
		l.Close()
	}
	conn, err := t.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	l := &line{Conn: conn, room: io.LimitedReader{R: conn}}
	if l.socket = socketOf(conn); l.socket == nil {
		t.blind.Store(true)
		return nil, conn.Close()
	}
	l.in, l.expiry = bufio.NewReader(&l.room), time.AfterFunc(math.MaxInt64, func() { l.Close() })
	l.expiry.Stop()
	return l, nil
}

func socketOf(conn net.Conn) syscall.RawConn {
	for {
		switch c := conn.(type) {
		case syscall.Conn:
			socket, _ := c.SyscallConn()
			return socket
		case interface{ NetConn() net.Conn }:
			conn = c.NetConn()
		default:
			return nil
		}
	}
}

// isQuiet reports whether the worker has neither closed the line nor sent what nobody asked for.
func (l *line) isQuiet() (quiet bool) {
	err := l.socket.Control(func(fd uintptr) {
		var one [1]byte
		_, err := syscall.Read(int(fd), one[:])
		quiet = errors.Is(err, syscall.EAGAIN)
	})
	return err == nil && quiet && l.in.Buffered() == 0
}

func (t *inline) pop() (l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.idle) - 1; last >= 0 {
		l, t.idle = t.idle[last], t.idle[:last]
	}
	return l
}

func (t *inline) put(l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle) == idleConns {
		l.Close()
		return
	}
	l.expiry.Reset(IdleTimeout)
	t.idle = append(t.idle, l)
}

func (t *inline) CloseIdleConnections() {
	for l := t.pop(); l != nil; l = t.pop() {
		l.Close()
	}
	t.Transport.CloseIdleConnections()
}

// An inlineBody frees its line when it has been read to its end, and closes it otherwise.
type inlineBody struct {
	transport *inline
	line      *line
	spare     func() bool // keeps the line from being closed with ctx
	ctx       context.Context
	from      io.Reader
	reusable  bool
	ended     atomic.Bool
}

func (b *inlineBody) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	if errors.Is(err, io.EOF) {
		b.from = http.NoBody
		b.end(b.reusable)
	} else if err != nil {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

func (b *inlineBody) Close() error {
	b.end(false)
	return nil
}

func (b *inlineBody) end(reuse bool) {
	if b.ended.Swap(true) {
		return
	}
	if b.spare() && reuse {
		b.transport.put(b.line)
	} else {
		b.line.Close()
	}
}
