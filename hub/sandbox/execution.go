package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"speedwave/hub/budget"
	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
	"speedwave/hub/sandbox/internal/wire"
)

// failureGrace is how long the calls of a failed script may go on before they
// are cancelled, so that most writes end with a known outcome.
const failureGrace = 750 * time.Millisecond

// frameCopies is how often a host holds what a script sends: as it came, sealed, restored, decoded, masked and encoded.
const frameCopies = 6

const noticeOfLateCalls = "The script had returned, but calls in flight are always awaited, also one that lost a Promise.race. Leave the slow call out, or raise timeout_ms."

// execution is the hub's side of one script's conversation with a child.
type execution struct {
	child    *child
	host     Host
	panicked func(cause any)
	memory   *budget.Share

	output    Output
	delivered bool // the child may have seen the script
	returned  bool // the script has its value, and only waits for its calls
	reusable  bool // the child ended the script in good order

	requests                sync.WaitGroup
	inFlight, bytesInFlight atomic.Int64

	calls, masks, maskBytes, consoleBytes, outputBytes int
}

type awaitedKey struct{}

// Awaited takes the context of a Host's call, and returns one that ends with the
// script, without failureGrace. It is for what a call waits for before it is sent.
func Awaited(call context.Context) context.Context {
	return call.Value(awaitedKey{}).(context.Context)
}

func (e *execution) perform(ctx context.Context, script Script) *fault.Error {
	if e.memory = script.Memory; e.memory == nil {
		e.memory = budget.New(0).Open() // alone, it never waits
	}
	spare := context.AfterFunc(ctx, e.child.kill)
	awaited, abandon := context.WithCancel(ctx)
	callCtx, cancelCalls := context.WithCancel(context.WithValue(ctx, awaitedKey{}, awaited))
	defer cancelCalls()

	failure, err := e.converse(callCtx, script)
	abandon()
	if err != nil {
		e.child.kill()
		failure = fault.New(fault.ScriptError, "The script's process was stopped: %v.", err)
		if errors.Is(err, budget.ErrBusy) {
			failure = fault.New(fault.Busy, "The script was stopped: %v.", err)
		} else if !errors.Is(err, wire.ErrProtocol) && ctx.Err() == nil {
			failure = causeOfDeath(e.child.lastWords())
		}
		if ctx.Err() != nil {
			failure = errTimeout()
			if e.returned {
				e.output.Notices = append(e.output.Notices, noticeOfLateCalls)
			}
		}
	}
	if e.inFlight.Load() > 0 {
		defer time.AfterFunc(failureGrace, cancelCalls).Stop()
	}
	e.requests.Wait()
	if !spare() {
		e.reusable = false
	}
	if failure != nil {
		e.output.Text, e.output.Media = "", nil
	}
	return failure
}

// converse sends the script and serves the child until it reports the end. An
// error means that the child is lost.
func (e *execution) converse(ctx context.Context, script Script) (*fault.Error, error) {
	if script.Surface != e.child.surface {
		objects := []byte("null")
		if script.Surface != nil {
			objects = script.Surface.encoded()
		}
		e.child.out.Queue(wire.Frame{Kind: wire.Surface, Body: objects})
		e.child.surface = script.Surface
	}
	if len(script.Meanings.Texts)+len(script.Meanings.Args) > 0 {
		e.child.out.Queue(wire.Frame{Kind: wire.Literals, Body: mcpwire.JSON(script.Meanings)})
	}
	e.child.out.Queue(wire.Frame{Kind: wire.Script, Body: []byte(script.Code)})
	if err := e.child.out.Flush(); err != nil {
		return nil, err
	}
	e.delivered = true
	admit := func(size int) error { return e.memory.Queue(ctx, frameCopies*size) }

	for {
		frame, err := e.child.in.Read(admit)
		if err != nil {
			return nil, err
		}
		switch frame.Kind {
		case wire.Call:
			err = e.call(ctx, frame)
		case wire.Mask:
			err = e.mask(ctx, frame)
		case wire.Console, wire.Notice, wire.Attachment:
			err = e.collect(frame)
		case wire.Returned:
			e.returned = true
		case wire.Text, wire.Value:
			e.output.Text, e.output.IsJSON = string(frame.Body), frame.Kind == wire.Value
			e.reusable = frame.ID != wire.Retiring
			return nil, nil
		case wire.Failure:
			failure, err := wire.ParseFailure(frame.Body)
			e.reusable = err == nil && frame.ID != wire.Retiring
			return failure, err
		default:
			err = fmt.Errorf("%w: frame of kind %d", wire.ErrProtocol, frame.Kind)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (e *execution) call(ctx context.Context, frame wire.Frame) error {
	object, method, args, err := wire.ParseCall(frame.Body)
	if err != nil {
		return err
	}
	if e.calls++; e.calls > wire.MaxCalls {
		return fmt.Errorf("%w: too many calls", wire.ErrProtocol)
	}
	return e.answer(ctx, frame, func(ctx context.Context) ([]byte, *fault.Error) {
		result, err := e.host.Call(ctx, object, method, args)
		if len(result) > wire.MaxValueBytes {
			return nil, fault.New(fault.LimitExceeded, "%s.%s ran, but its result has %d MB and the limit is %d MB. Ask for less at a time.",
				object, method, len(result)>>20, wire.MaxValueBytes>>20)
		}
		return result, err
	})
}

func (e *execution) mask(ctx context.Context, frame wire.Frame) error {
	e.masks++
	e.maskBytes += len(frame.Body)
	allowed := e.masks <= wire.MaxMasks && e.maskBytes <= wire.MaxMaskBytes
	return e.answer(ctx, frame, func(context.Context) ([]byte, *fault.Error) {
		if !allowed {
			return nil, fault.New(fault.LimitExceeded, "A script may use mask() %d times, on %d KB of text in all. Mask a known value once and keep its token; results are masked already.",
				wire.MaxMasks, wire.MaxMaskBytes>>10)
		}
		masked, err := e.host.Mask(string(frame.Body))
		return mcpwire.JSON(masked), err
	})
}

// answer replies to a request in the background. The reading goroutine never
// writes, so the two processes cannot both be stuck on a full pipe.
func (e *execution) answer(ctx context.Context, request wire.Frame, work func(context.Context) ([]byte, *fault.Error)) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	size := int64(len(request.Body))
	if e.inFlight.Add(1) > wire.MaxInFlight || e.bytesInFlight.Add(size) > wire.MaxValueBytes {
		return fmt.Errorf("%w: too much in flight", wire.ErrProtocol)
	}
	e.requests.Go(func() {
		growStack(0)
		ctx, answered := context.WithCancel(ctx)
		defer answered()
		reply := wire.Frame{Kind: wire.Value, ID: request.ID}
		var failure *fault.Error
		if reply.Body, failure = e.guarded(ctx, work); failure != nil {
			reply.Kind, reply.Body = wire.Failure, wire.FailureBody(failure)
		}
		e.bytesInFlight.Add(-size)
		e.memory.Shrink(frameCopies * len(request.Body))
		others := e.inFlight.Add(-1)
		if Awaited(ctx).Err() == nil {
			_ = e.child.out.Send(reply, others > 0) // the reader notices a lost child
		}
	})
	return nil
}

// guarded keeps a panic in the Host, on a goroutine of ours, from ending the hub.
func (e *execution) guarded(ctx context.Context, work func(context.Context) ([]byte, *fault.Error)) (result []byte, failure *fault.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = fault.New(fault.ScriptError, "The hub failed while it handled a call, which may have been sent. `speedwave logs hub` has the cause.")
			if e.panicked != nil {
				e.panicked(cause)
			}
		}
	}()
	return work(ctx)
}

func (e *execution) collect(frame wire.Frame) error {
	used, limit := &e.outputBytes, wire.MaxValueBytes+wire.MaxConsoleBytes // attachments, and room for notices
	if frame.Kind == wire.Console {
		used, limit = &e.consoleBytes, wire.MaxConsoleBytes
	}
	if *used += len(frame.Body) + wire.EntryOverhead; *used > limit {
		return fmt.Errorf("%w: too much output", wire.ErrProtocol)
	}
	switch frame.Kind {
	case wire.Console:
		e.output.Console = append(e.output.Console, string(frame.Body))
	case wire.Notice:
		e.output.Notices = append(e.output.Notices, string(frame.Body))
		e.output.Incomplete = e.output.Incomplete || frame.ID == wire.Gap
	default:
		var media Media
		if json.Unmarshal(frame.Body, &media) != nil || !media.Valid() {
			return fmt.Errorf("%w: malformed attachment", wire.ErrProtocol)
		}
		e.output.Media = append(e.output.Media, media)
	}
	return nil
}

// growStack gives a goroutine the stack that a call needs, while there is next to nothing on it to move.
//
//go:noinline
func growStack(i int) byte {
	var frame [10 << 10]byte
	return frame[i]
}
