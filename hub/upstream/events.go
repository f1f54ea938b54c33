package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	eventStream = "text/event-stream"
	// How long a reply may take to end after its answer. Waiting for the end
	// is what keeps the connection, but a script should hardly wait for that.
	callDrain  = 10 * time.Millisecond
	otherDrain = 200 * time.Millisecond
	// defaultRetry is the pause before a stream is resumed, unless it names one.
	defaultRetry = 250 * time.Millisecond
)

// events reads server-sent events, across the connections of one stream.
type events struct {
	lines  *bufio.Reader
	limit  int
	lastID string
	retry  time.Duration
}

// next returns the data of the next event that has any. The caller owns it.
func (e *events) next() ([]byte, error) {
	// Lines are read straight into buf, so that one long line is not copied again.
	var buf []byte
	id := e.lastID
	for {
		start := len(buf)
		var err error
		if buf, err = e.appendLine(buf); err != nil && (!errors.Is(err, io.EOF) || len(buf) == 0) {
			return nil, err
		}
		line := bytes.TrimRight(buf[start:], "\r\n")
		name, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\uFEFF")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(name) {
		case "data":
			// Blanking the field's name leaves the JSON where it is.
			copy(line[:len(line)-len(value)], "         ")
			start = len(buf)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				e.retry = time.Duration(ms) * time.Millisecond
			}
		}
		buf = buf[:start]
		if len(line) == 0 {
			if err == nil {
				e.lastID = id
			}
			if data := bytes.TrimSpace(buf); len(data) > 0 {
				return data, nil
			}
			buf = buf[:0]
		}
	}
}

func (e *events) appendLine(buf []byte) ([]byte, error) {
	for {
		part, err := e.lines.ReadSlice('\n')
		if len(buf)+len(part) > e.limit {
			return nil, errTooLarge
		}
		if len(buf)+len(part) > cap(buf) {
			// append grows a large slice by a quarter, which would copy it five times over.
			buf = append(make([]byte, 0, 2*len(buf)+len(part)+2), buf...)
		}
		if buf = append(buf, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return buf, err
		}
	}
}

// follow serves the messages of a stream until it ends or answers request id.
func (c *Client) follow(s *session, e *events, body io.Reader, id int64, isCall bool) (*message, error) {
	e.lines = bufio.NewReader(body)
	for {
		data, err := e.next()
		if err != nil {
			return nil, err
		}
		m, err := parseMessage(data, isCall)
		switch {
		case err != nil: // a keep-alive in some server's own format
		case m.answers(id):
			return m, nil
		case m.method == "notifications/tools/list_changed":
			c.notify(ToolsChanged)
		case m.method == "ping" && m.id != nil:
			c.tell(s, http.MethodPost, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{}}`, m.id))
		case m.method != "" && m.id != nil:
			c.tell(s, http.MethodPost, fmt.Appendf(nil,
				`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"Speedwave offers no sampling, elicitation or roots"}}`, m.id, jsonrpc.CodeMethodNotFound))
		}
	}
}

// awaitEvent reads a reply that comes as a stream. A worker that numbers its
// events may end the stream early; asking for the rest repeats nothing.
func (c *Client) awaitEvent(ctx context.Context, s *session, resp *http.Response, id int64, isCall bool) (*message, *Error) {
	const maxFruitless = 5
	e := &events{limit: c.maxReply, retry: defaultRetry}
	for fruitless := 0; ; fruitless++ {
		seen := e.lastID
		reply, err := c.follow(s, e, resp.Body, id, isCall)
		if err == nil {
			if isCall {
				drain(resp.Body, callDrain)
			} else {
				drain(resp.Body, otherDrain)
			}
			resp.Body.Close()
			return reply, nil
		}
		resp.Body.Close()
		if e.lastID != seen {
			fruitless = 0
		}
		if e.lastID == "" || fruitless == maxFruitless || errors.Is(err, errTooLarge) || !pause(ctx, e.retry) {
			return nil, c.broken(ctx, Unknown, err)
		}
		header := maps.Clone(s.header)
		header.Set("Last-Event-ID", e.lastID)
		var f *Error
		if resp, f = c.send(ctx, http.MethodGet, header, nil); f != nil {
			return nil, c.broken(ctx, Unknown, err)
		}
		if resp.StatusCode != http.StatusOK {
			resp.Body.Close()
			return nil, c.broken(ctx, Unknown, err)
		}
	}
}

// drain reads a body to its end, or closes it after limit.
func drain(body io.ReadCloser, limit time.Duration) {
	timer := time.AfterFunc(limit, func() { body.Close() })
	_, _ = io.Copy(io.Discard, body) // at worst the connection is not reused
	timer.Stop()
}

// pause waits for d, and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
