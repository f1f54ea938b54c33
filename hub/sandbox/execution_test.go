package sandbox

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"speedwave/hub/internal/fault"
	"speedwave/hub/sandbox/internal/wire"
)

func frames(list ...wire.Frame) []byte {
	var stream bytes.Buffer
	w := wire.NewWriter(&stream)
	for _, frame := range list {
		w.Queue(frame)
	}
	_ = w.Flush() // a buffer takes all
	return stream.Bytes()
}

// replay plays a child that says stream, whatever it is sent.
func replay(t *testing.T, stream []byte, host *testHost) (*execution, *fault.Error) {
	e := &execution{host: host, child: &child{
		in: wire.NewReader(bytes.NewReader(stream)), out: wire.NewWriter(io.Discard),
		kill: func() {}, lastWords: func() string { return "" },
	}}
	return e, e.perform(t.Context(), Script{})
}

var brokenStreams = map[string][]byte{
	"unknown kind":     frames(wire.Frame{Kind: 99}),
	"kind of the hub":  frames(wire.Frame{Kind: wire.Script}),
	"oversized frame":  {byte(wire.Text), 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff},
	"call cut short":   frames(wire.Frame{Kind: wire.Call, Body: []byte{200, 1, 'f'}}),
	"invented code":    frames(wire.Frame{Kind: wire.Failure, Body: []byte(`{"code":"OK"}`)}),
	"text as an image": frames(wire.Frame{Kind: wire.Attachment, Body: []byte(`{"type":"image","mimeType":"image/png","data":"a b"}`)}),
}

func TestBrokenChildIsStopped(t *testing.T) {
	t.Parallel()
	check := func(name string, stream []byte) {
		host := &testHost{}
		e, failure := replay(t, append(stream, frames(wire.Frame{Kind: wire.Text})...), host)
		if failure == nil || !strings.Contains(failure.Message, "protocol violation") || e.reusable || host.peak > wire.MaxInFlight {
			t.Errorf("%s: got %v, reusable %v, %d calls at once", name, failure, e.reusable, host.peak)
		}
	}
	for name, stream := range brokenStreams {
		check(name, stream)
	}
	slow := frames(wire.Frame{Kind: wire.Call, Body: append(wire.CallHead("fx", "slow"), `{"ms":1000000}`...)})
	check("too many calls at once", bytes.Repeat(slow, wire.MaxInFlight+1))
	check("too many empty lines", bytes.Repeat(frames(wire.Frame{Kind: wire.Console}), wire.MaxConsoleBytes/wire.EntryOverhead+1))
}

// FuzzPipe checks that nothing which a child says can crash or stall the hub.
func FuzzPipe(f *testing.F) {
	for _, stream := range brokenStreams {
		f.Add(stream)
	}
	f.Add(frames(
		wire.Frame{Kind: wire.Call, ID: 1, Body: append(wire.CallHead("fx", "echo"), "{}"...)},
		wire.Frame{Kind: wire.Mask, ID: 2, Body: []byte("text")},
		wire.Frame{Kind: wire.Console, Body: []byte("line")},
		wire.Frame{Kind: wire.Value, Body: []byte("1")},
	))
	f.Fuzz(func(t *testing.T, stream []byte) {
		host := &testHost{}
		e, failure := replay(t, stream, host)
		if host.running != 0 {
			t.Errorf("%d calls outlived the script", host.running)
		}
		if failure != nil && (e.output.Text != "" || e.output.Media != nil) {
			t.Errorf("both %v and %+v", failure, e.output)
		}
	})
}

func TestPanicIsReportedButNotToTheScript(t *testing.T) {
	var cause any
	output, failure := newTestPool(t).Run(t.Context(), Script{
		Code: "fx.crash().catch((e) => e.message)", Surface: testSurface, Host: &testHost{}, Panicked: func(c any) { cause = c },
	})
	if failure != nil || cause != "a bug in the host" || strings.Contains(output.Text, "a bug") {
		t.Errorf("the script got %q, %v; the cause is %v", output.Text, failure, cause)
	}
}
