package engine

import (
	"strings"

	"github.com/dop251/goja"

	"speedwave/hub/internal/fault"
	"speedwave/hub/pii"
	"speedwave/hub/sandbox/internal/wire"
)

// requests are a script's calls and uses of mask that await their reply.
type requests struct {
	open          map[uint32]request
	waiting       []wire.Frame // not sent yet, as too much is in flight
	lastID        uint32
	calls         int
	inFlight      int
	bytesInFlight int
	latest        string // the tool of the last call that succeeded
}

type request struct {
	tool            string
	reads           bool
	watcher         goja.Value // if set, it sees the result before the script does
	size            int
	resolve, reject func(any) error
}

// request sends a frame when there is room, and returns the promise of its reply.
func (w *world) request(asked request, kind wire.Kind, body []byte) goja.Value {
	r := &w.requests
	if r.calls++; r.calls > wire.MaxCalls {
		panic(fault.New(fault.LimitExceeded, "A script may make %d calls. Use filters or larger pages, or split the work between scripts.", wire.MaxCalls))
	}
	promise, resolve, reject := w.vm.NewPromise()
	r.lastID++
	asked.size, asked.resolve, asked.reject = len(body), resolve, reject
	r.open[r.lastID] = asked
	r.waiting = append(r.waiting, wire.Frame{Kind: kind, ID: r.lastID, Body: body})
	w.sendWaiting()
	return w.vm.ToValue(promise)
}

// firstRead returns the first by name of the tools that only read and have yet to answer, or "".
func (r *requests) firstRead() (tool string) {
	for _, open := range r.open {
		if open.reads && (tool == "" || open.tool < tool) {
			tool = open.tool
		}
	}
	return tool
}

func (w *world) sendWaiting() {
	r := &w.requests
	for len(r.waiting) > 0 && r.inFlight < wire.MaxInFlight && r.bytesInFlight+len(r.waiting[0].Body) <= wire.MaxValueBytes {
		r.inFlight++
		r.bytesInFlight += len(r.waiting[0].Body)
		w.hub.Queue(r.waiting[0])
		r.waiting[0] = wire.Frame{}
		r.waiting = r.waiting[1:]
	}
}

// receiveReply settles the promise of the next reply, which runs the script on.
func (w *world) receiveReply() {
	frame := must(w.hub.receive())
	r := &w.requests
	answered, known := r.open[frame.ID]
	if !known {
		panic(wire.ErrProtocol)
	}
	delete(r.open, frame.ID)
	r.inFlight--
	r.bytesInFlight -= answered.size
	w.sendWaiting()

	if w.meet(inPlace(frame.Body)); frame.Kind == wire.Failure {
		w.fail(answered, w.newError(must(wire.ParseFailure(frame.Body))))
		return
	}
	var value goja.Value
	if thrown := w.vm.Try(func() { value = w.decode(inPlace(frame.Body)) }); thrown != nil {
		w.fail(answered, thrown.Value())
		return
	}
	if inPlace(frame.Body) == `"`+wire.NotSent+`"` {
		value = w.vm.NewDynamicObject(&standIn{world: w, tool: answered.tool})
	} else if strings.Contains(answered.tool, ".") {
		r.latest = answered.tool
	}
	if answered.watcher != nil {
		w.call(answered.watcher, value)
	}
	check(answered.resolve(value))
}

// meet is shown the data that enters the script.
func (w *world) meet(data string) {
	if w.junk.learn(data); !w.tokens.watched && pii.HasToken(data) {
		w.watchTokens()
	}
}

// lastShape names the latest call, or returns "". A value of another shape than the script expects is most likely its result.
func (w *world) lastShape() string {
	if w.requests.latest == "" {
		return ""
	} else if w.script.Calls("batch") {
		return "batch gives {results, errors}. " + w.requests.latest + wire.ResultType + "."
	}
	return w.requests.latest + wire.ResultType + "."
}

func (w *world) fail(answered request, reason goja.Value) {
	w.notices.failedCall(reason, answered.tool, w.returned)
	check(answered.reject(reason))
}

// rejected returns a promise that has failed.
func (w *world) rejected(reason goja.Value) goja.Value {
	promise, _, reject := w.vm.NewPromise()
	check(reject(reason))
	return w.vm.ToValue(promise)
}

func (w *world) mask(call goja.FunctionCall) goja.Value {
	text := call.Argument(0)
	if !goja.IsString(text) {
		return w.rejected(w.newError(fault.New(fault.InvalidArguments, "mask takes one string.")))
	}
	// One byte past the limit is enough for the hub to refuse it.
	body := text.String()
	promise := w.request(request{tool: "mask"}, wire.Mask, []byte(body[:min(len(body), wire.MaxMaskBytes+1)]))
	w.expectAwait(promise.(*goja.Object))
	return promise
}
