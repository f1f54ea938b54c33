package anthropic

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"speedwave/hub/mcpwire"
	"speedwave/hub/pii"
	"speedwave/hub/proxy/internal/format"
)

const mail = "kim@example.com"

var anyToken = regexp.MustCompile(pii.TokenPattern(`\w+`))

func newEngine(t testing.TB, keywords ...string) *pii.Engine {
	dir := t.TempDir()
	if err := pii.CreateKeys(dir); err != nil {
		t.Fatal(err)
	}
	e, err := pii.Load(dir, pii.Rules{Keywords: keywords})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func checkpoint(e *pii.Engine) format.Checkpoint {
	return format.Checkpoint{Turn: e.NewTurn(new(pii.RecentAliases), nil, nil)}
}

func TestInterleavedBlocksAreRestoredHoweverTheyAreSplitAndEnded(t *testing.T) {
	e, r := newEngine(t), rand.New(rand.NewPCG(1, 1))
	fragments := []string{mail, " ", " ", "[", "[EMAIL:TOK ", `"`, `\`, "\n", "]"}
	for range 1000 {
		answer := &reply{Checkpoint: checkpoint(e)}
		var out []mcpwire.Event
		send := func(data string, args ...any) {
			out = append(out, answer.Event(mcpwire.Event{Data: fmt.Appendf(nil, data, args...)})...)
		}
		var want, rest, got [2]string
		for i := range want {
			for range r.IntN(8) {
				want[i] += fragments[r.IntN(len(fragments))]
			}
			rest[i] = e.MaskText(want[i], nil)
			send(`{"type":"content_block_start","index":%d,"content_block":{"type":"text","text":""}}`, i)
		}
		for rest != [2]string{} {
			i := r.IntN(2)
			n := min(len(rest[i]), r.IntN(30))
			send(`{"type":"content_block_delta","index":%d,"delta":{"type":"text_delta","text":%q}}`, i, rest[i][:n])
			rest[i] = rest[i][n:]
		}
		send("%s", []string{`{"type":"content_block_stop","index":1}`, `{"type":"error"}`, `not JSON`}[r.IntN(3)])
		for _, event := range append(out, answer.End()...) {
			var data struct {
				Index int
				Delta struct{ Text string }
			}
			if json.Unmarshal(event.Data, &data) == nil {
				got[data.Index] += data.Delta.Text
			}
		}
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

// FuzzBodies gives any bytes to every reader of the format. JSON has to stay JSON.
func FuzzBodies(f *testing.F) {
	f.Add(`{"tools":[{"name":"Edit"}],"messages":[{"role":"user","content":[{"text":"MAIL","MAIL":4111111111111111}]}]}`)
	f.Add(`{"content":[{"type":"text","text":"TOKEN"},{"type":"tool_use","name":"Edit","input":{"a":"TOKEN"}}]}`)
	f.Add(`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"TOKEN [EM"}}` + "\n" +
		`{"type":"content_block_delta","index":0,"delta":{"type":"citations_delta","citation":"TOKEN"}}`)
	e := newEngine(f)
	fill := strings.NewReplacer("MAIL", mail, "TOKEN", e.MaskText(mail, nil))
	f.Fuzz(func(t *testing.T, body string) {
		body = fill.Replace(body)
		if masked, _, err := (Messages{}).Mask([]byte(body), checkpoint(e)); err == nil && !json.Valid(masked) {
			t.Errorf("%q is masked as %q", body, masked)
		}
		answer := &reply{Checkpoint: checkpoint(e)}
		if restored := answer.Whole([]byte(body)); json.Valid(restored) != json.Valid([]byte(body)) {
			t.Errorf("%q is restored as %q", body, restored)
		}
		var events []mcpwire.Event
		for line := range strings.Lines(body) {
			if json.Valid([]byte(line)) {
				events = append(events, answer.Event(mcpwire.Event{Data: []byte(line)})...)
			}
		}
		for _, event := range append(events, answer.End()...) {
			if !json.Valid(event.Data) {
				t.Errorf("%q gives the event %q", body, event.Data)
			}
		}
	})
}
