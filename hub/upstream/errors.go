package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/budget"
	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
)

// Delivery says how far a failed request got.
type Delivery int

const (
	// NotSent means that the request never left.
	NotSent Delivery = iota
	// Refused means that the worker answered it with an error.
	Refused
	// Unknown means that the worker may have acted on it.
	Unknown
)

// Error is a request that brought no result. Its message may quote the
// worker, so it is masked like a result before a script sees it.
type Error struct {
	Code      fault.Code
	Message   string
	Retryable bool
	Delivery  Delivery
	// Starting says that the worker's program has not answered yet, but still has time to.
	Starting bool

	// staleSession marks a request that was turned away unprocessed, because
	// the worker does not know the session or its revision.
	staleSession bool
}

func (e *Error) Error() string { return e.Message }

func failure(code fault.Code, delivery Delivery, format string, args ...any) *Error {
	f := fault.New(code, format, args...)
	return &Error{Code: f.Code, Message: f.Message, Retryable: f.Retryable, Delivery: delivery}
}

// broken describes a failure to connect, write or read.
func (c *Client) broken(ctx context.Context, delivery Delivery, err error) *Error {
	switch {
	case errors.Is(err, mcpwire.ErrTooLarge):
		return failure(fault.LimitExceeded, delivery, "the worker's reply is larger than %d MB; ask for less at a time", c.maxReply>>20)
	case errors.Is(err, budget.ErrBusy):
		return failure(fault.Busy, delivery, "the worker answered, but its reply was not read: %v", err)
	case errors.Is(ctx.Err(), context.Canceled):
		return failure(fault.Timeout, delivery, "the request was cancelled before the worker answered")
	case ctx.Err() != nil:
		return failure(fault.Timeout, delivery, "the worker did not answer in time")
	case delivery == NotSent:
		return failure(fault.WorkerUnavailable, delivery, "cannot reach the worker: %v", err)
	}
	// If the worker vanished without closing its connections, each of the idle
	// ones would fail another call.
	c.transport.CloseIdleConnections()
	return failure(fault.WorkerUnavailable, delivery, "the connection to the worker broke before it answered: %v", err)
}

func malformed(err error) *Error {
	return failure(fault.ToolError, Unknown, "the worker's reply is not valid MCP: %v", err)
}

// rpcFailure describes a JSON-RPC error.
func rpcFailure(e *mcpwire.Error) *Error {
	code := fault.ToolError
	if e.Code == jsonrpc.CodeInvalidParams {
		code = fault.InvalidArguments
	}
	f := failure(code, Refused, "%s", e.Message)
	if e.Message == "" {
		f.Message = fmt.Sprintf("the worker answered with error %d", e.Code)
	}
	if len(e.Data) > 0 && string(e.Data) != "null" {
		f.Message += " " + string(e.Data)
	}
	f.staleSession = e.Code == mcp.CodeUnsupportedProtocolVersion
	return f
}

// statusFailure describes a reply whose HTTP status is not a success.
func (c *Client) statusFailure(resp *http.Response, s *session) *Error {
	const longestPlainDetail = 300
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status says enough without it
	var reply struct {
		ID    any
		Error *mcpwire.Error
	}
	isRPC := json.Unmarshal(body, &reply) == nil && reply.Error != nil
	detail := ""
	if isRPC {
		detail = reply.Error.Message
	} else if len(body) <= longestPlainDetail && mcpwire.MediaType(resp) != "text/html" {
		detail = strings.TrimSpace(string(body))
	}
	status := resp.StatusCode
	said := strings.TrimSuffix(fmt.Sprintf("the worker answered %d %s: %s", status, http.StatusText(status), detail), ": ")

	_, dispatched := reply.ID.(float64)
	f := failure(fault.WorkerUnavailable, Refused, "%s", said)
	// Our own adapters put their failures in words, and know whether the request went on.
	switch told := mcpwire.FailureOf(resp.Header, detail); {
	case c.Own && told != nil:
		f.Message, f.Delivery, f.Starting = told.Reason, NotSent, told.Starting
		if told.Sent {
			f.Delivery = Unknown
		}
	case status >= http.StatusInternalServerError:
		f.Delivery = Unknown
	case s.disowned(status, detail, dispatched):
		f.staleSession = true
	case status == http.StatusRequestEntityTooLarge:
		f = failure(fault.LimitExceeded, Refused, "%s; send smaller arguments", said)
	case status == http.StatusTooManyRequests:
		f.Code = fault.ToolError
	case status == http.StatusUnauthorized:
		f.Message += "; give the worker credentials with --secret-file Authorization=PATH, or with --oauth and then `speedwave worker login`"
	case status == http.StatusForbidden:
		f.Message += "; check the worker's credentials"
	case isRPC:
		f = rpcFailure(reply.Error)
	case status == http.StatusBadRequest:
		f.Code, f.Retryable = fault.ToolError, false
	default:
		f.Message += "; check that the URL is the server's streamable HTTP endpoint, which often ends in /mcp"
	}
	return f
}
