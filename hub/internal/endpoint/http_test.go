package endpoint

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"speedwave/hub/control"
)

const plainCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"execute_code","arguments":{"code":"return 1"}}}`

// TestDirectRepliesAreThoseOfTheSDK keeps the path below the SDK honest.
func TestDirectRepliesAreThoseOfTheSDK(t *testing.T) {
	const statelessCall = `{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"execute_code","arguments":{},"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}}}`
	descriptions, _ := Describe(nil, nil, "")
	for _, c := range []struct {
		body string
		ask  bool
	}{{plainCall, false}, {statelessCall, false}, {statelessCall, true}} {
		e := New("test", descriptions, func(ctx context.Context, call Call) control.Result {
			if c.ask {
				_, _ = call.Elicit(ctx, &mcp.ElicitParams{Message: "May I?"})
			}
			return control.Result{IsError: true, Content: []control.Block{Text(""), {Type: "image", Data: "AAAA", MIMEType: "image/png"}, {Type: "audio", Data: "AAAA", MIMEType: "audio/wav"}}}
		})
		defer e.Close()
		reply := func(handler http.Handler) (decoded struct{ ID, Result any }) {
			r, w := newRequest(c.body), httptest.NewRecorder()
			if c.body == statelessCall {
				r.Header.Set(versionHeader, firstStateless)
				r.Header.Set("Mcp-Method", "tools/call")
				r.Header.Set("Mcp-Name", Execute)
			}
			handler.ServeHTTP(w, r)
			if err := json.Unmarshal(w.Body.Bytes(), &decoded); err != nil || decoded.Result == nil {
				t.Fatalf("%v: %s", err, w.Body)
			}
			if result := decoded.Result.(map[string]any); c.ask {
				result["requestState"] = result["requestState"] != nil // it is random
				delete(result, "content")                              // the SDK writes null
			}
			return decoded
		}
		if diff := cmp.Diff(reply(e.sdk), reply(e)); diff != "" {
			t.Errorf("-sdk +direct:\n%s", diff)
		}
	}
}

// BenchmarkCall shows why tool calls go below the SDK.
func BenchmarkCall(b *testing.B) {
	descriptions, _ := Describe(nil, nil, "")
	e := New("test", descriptions, func(context.Context, Call) control.Result { return control.Result{Content: []control.Block{Text("1")}} })
	for name, handler := range map[string]http.Handler{"direct": e, "sdk": e.sdk} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				w := httptest.NewRecorder()
				if handler.ServeHTTP(w, newRequest(plainCall)); w.Code != http.StatusOK {
					b.Fatal(w.Body)
				}
			}
		})
	}
}
