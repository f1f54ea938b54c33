package engine

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/wire"
)

// These tests hold the engine to its protocol. What scripts mean is tested by the transcripts in ../../testdata.

// testHub is the hub's end of an engine that runs in this process.
type testHub struct {
	t   *testing.T
	in  *wire.Reader
	out *wire.Writer
}

// serve starts an engine that has one service, crm, whose getUser reads and whose saveUser writes.
func serve(t *testing.T) *testHub {
	stdin, toEngine, errIn := os.Pipe()
	fromEngine, stdout, errOut := os.Pipe()
	setting, errSetting := json.Marshal(wire.Setting{Objects: []wire.Object{
		{Name: "crm", Methods: []string{"getUser", "saveUser"}, Reads: map[string]bool{"getUser": true}},
	}})
	if err := errors.Join(errIn, errOut, errSetting); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer stdin.Close()
		defer stdout.Close()
		Serve(stdin, stdout)
	}()
	t.Cleanup(func() {
		toEngine.Close()
		fromEngine.Close()
		<-ended
	})
	hub := &testHub{t, wire.NewReader(fromEngine), wire.NewWriter(toEngine)}
	hub.send(wire.Surface, 0, string(setting))
	return hub
}

func (h *testHub) send(kind wire.Kind, id uint32, body string) {
	h.out.Queue(wire.Frame{Kind: kind, ID: id, Body: []byte(body)})
	if err := h.out.Flush(); err != nil {
		h.t.Fatal(err)
	}
}

func (h *testHub) start(code string) { h.send(wire.Script, 0, code) }

func (h *testHub) next() wire.Frame {
	h.t.Helper()
	frame, err := h.in.Read(nil)
	if err != nil {
		h.t.Fatal(err)
	}
	return frame
}

// expect reads the next frame, which must be of this kind and hold this text, and returns its id.
func (h *testHub) expect(kind wire.Kind, text string) uint32 {
	h.t.Helper()
	frame := h.next()
	if frame.Kind != kind || !strings.Contains(string(frame.Body), text) {
		h.t.Fatalf("got kind %d with %q, want kind %d with %q", frame.Kind, frame.Body, kind, text)
	}
	return frame.ID
}

func TestRepliesMayComeInAnyOrder(t *testing.T) {
	hub := serve(t)
	hub.start(`Promise.all([crm.getUser({ id: 1 }), crm.getUser({ id: 2 }).catch((e) => e.code)])`)
	first, second := hub.expect(wire.Call, `{"id":1}`), hub.expect(wire.Call, `{"id":2}`)
	hub.send(wire.Failure, second, string(wire.FailureBody(fault.New(fault.Denied, "no"))))
	hub.send(wire.Value, first, ` { "id" : 9007199254740993 } `)
	hub.expect(wire.Value, `[{"id":9007199254740993},"DENIED"]`)
}

func TestCallsBeyondTheLimitWaitForAReply(t *testing.T) {
	hub := serve(t)
	hub.start(`for (let id = 0; id <= 128; id++) crm.getUser({ id }); console.log("all made"); await sleep(1e9)`)
	var last uint32
	for range wire.MaxInFlight {
		last = hub.expect(wire.Call, "getUser")
	}
	hub.expect(wire.Console, "all made")
	hub.send(wire.Value, last, "null")
	hub.expect(wire.Call, `{"id":128}`)
}

func TestAFailureAfterTheReturnIsAGap(t *testing.T) {
	hub := serve(t)
	hub.start(`crm.saveUser({}); "sent"`)
	call := hub.expect(wire.Call, "saveUser")
	hub.expect(wire.Returned, "")
	hub.send(wire.Failure, call, string(wire.FailureBody(fault.New(fault.ToolError, "read-only"))))
	if id := hub.expect(wire.Notice, "read-only"); id != wire.Gap {
		t.Errorf("the notice has the id %d", id)
	}
	hub.expect(wire.Text, "sent")
}

func TestALateReplyDoesNotReachTheNextScript(t *testing.T) {
	hub := serve(t)
	hub.start(`crm.getUser({}); throw "stop"`)
	call := hub.expect(wire.Call, "getUser")
	hub.expect(wire.Failure, "stop")
	hub.send(wire.Value, call, `"late"`)
	hub.start(`crm.getUser({})`)
	hub.send(wire.Value, hub.expect(wire.Call, "getUser"), `"fresh"`)
	hub.expect(wire.Text, "fresh")
}
