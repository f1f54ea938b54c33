package endpoint

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/text"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/unix"
)

// ServeStdio serves one client until ctx or its input ends, which cancels its
// calls. Only a pipeline such as `cat requests | speedwave mcp`, whose input
// ends with its last request, is still answered for as long as it reads.
func (e *Endpoint) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	c := &stdio{out: out, messages: make(chan jsonrpc.Message), unanswered: make(map[jsonrpc.ID]bool)}
	c.open, c.close = context.WithCancel(ctx)
	go c.scan(in, e.info)
	defer c.Close()
	session, err := e.server.Connect(ctx, c, nil)
	if err != nil {
		return err
	}
	if err := session.Wait(); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// stdio replaces the SDK's transport, which drops the calls in flight when its
// input ends, and ends the session at the first line that is not JSON-RPC.
type stdio struct {
	out      io.Writer
	messages chan jsonrpc.Message
	open     context.Context
	close    context.CancelFunc
	writing  sync.Mutex

	mu         sync.Mutex
	unanswered map[jsonrpc.ID]bool
}

func (c *stdio) scan(in io.Reader, server *mcp.Implementation) {
	defer c.Close()
	for lines := bufio.NewReaderSize(in, 64<<10); ; {
		began := time.Now()
		line, err := mcpwire.ReadLine(lines, maxRequest, nil)
		if err != nil && len(line.Text) == 0 && time.Since(began) > pipelineGap {
			return
		}
		if line.Dropped != nil {
			_ = c.writeLine(tooLarge(line.Text, server).Encode()) // if the output is broken, the next answer finds out
		} else if message := bytes.TrimSpace(text.Decode(line.Text)); len(message) > 0 {
			c.accept(message)
		}
		if err != nil {
			break
		}
	}
	for c.owesAnswers() && !hungUp(c.out) {
		if !mcpwire.Pause(c.open, lookEvery) {
			return
		}
	}
}

// tooLarge answers a line that is known only by its ends. A call gets a tool error, which the model sees.
func tooLarge(ends []byte, server *mcp.Implementation) mcpwire.Message {
	refusal := fault.New(fault.LimitExceeded, "Nothing was run: the request is over %d MB. Split it.", maxRequest>>20)
	id, isRequest := mcpwire.Guess(ends)
	if id == nil || !isRequest {
		return mcpwire.Refusal(nil, mcpwire.CodeTooLarge, refusal.Message)
	}
	result := statelessResult(outcome{result: Failure(refusal, []Write{})}, server)
	return mcpwire.Message{ID: id, Result: mcpwire.JSON(result)}
}

const (
	// pipelineGap is how soon a pipeline's input ends after its last request. A client that closes its input
	// later than that is shutting the server down, as MCP prescribes.
	pipelineGap = 100 * time.Millisecond
	lookEvery   = 10 * time.Millisecond
)

func (c *stdio) owesAnswers() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.unanswered) > 0
}

// hungUp reports whether out is a pipe or socket whose other end has been closed.
func hungUp(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	state := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(state, 0)
	return err == nil && state[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}

func (c *stdio) accept(line []byte) {
	var batch []json.RawMessage // allowed by 2025-03-26 alone, and answered one by one
	if line[0] != '[' || json.Unmarshal(line, &batch) != nil {
		batch = []json.RawMessage{line}
	}
	for _, raw := range batch {
		m, err := jsonrpc.DecodeMessage(raw)
		if err != nil {
			// If the output is broken, the next answer finds out.
			_ = c.writeLine(mcpwire.Refusal(nil, mcpwire.CodeParseError, "each line must be one JSON-RPC message").Encode())
			continue
		}
		if request, ok := m.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
			c.mu.Lock()
			c.unanswered[request.ID] = true
			c.mu.Unlock()
		}
		select {
		case c.messages <- m:
		case <-c.open.Done():
		}
	}
}

func (c *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case m := <-c.messages:
		return m, nil
	case <-c.open.Done():
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *stdio) Write(_ context.Context, m jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(m)
	if err == nil {
		err = c.writeLine(line)
	}
	if response, ok := m.(*jsonrpc.Response); ok {
		c.mu.Lock()
		delete(c.unanswered, response.ID)
		c.mu.Unlock()
	}
	return err
}

func (c *stdio) writeLine(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(append(line, '\n'))
	return err
}

func (c *stdio) Close() error {
	c.close()
	return nil
}

func (c *stdio) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *stdio) SessionID() string { return "" }
