// Package kittest calls a built-in worker as the hub does, for the worker's tests.
package kittest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"speedwave/hub/mcpwire"
	"speedwave/workers/kit"
)

// Worker is a running worker.
type Worker struct {
	t testing.TB
	// URL is its MCP endpoint.
	URL string
}

// Result is the answer to a call, with every digit and key in place.
type Result struct {
	Value   json.RawMessage `json:"structuredContent"`
	IsError bool            `json:"isError"`
	Content []struct {
		Type, Text, MIMEType string
		Data                 []byte
	} `json:"content"`
	Meta struct {
		Retryable bool
		Outcome   string
		Notices   []string `json:"speedwave/notices"`
	} `json:"_meta"`
}

// Start serves the worker on loopback until the test ends.
func Start(t testing.TB, definition kit.Definition, env kit.Env) Worker {
	t.Helper()
	handler, err := definition.Handler(env)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Worker{t, server.URL + "/mcp"}
}

// Call calls a tool. Its arguments are JSON, formatted as by fmt.Sprintf.
func (w Worker) Call(tool, args string, values ...any) Result {
	w.t.Helper()
	params := fmt.Appendf(nil, `{"name":%q,"arguments":%s}`, tool, fmt.Sprintf(args, values...))
	message := mcpwire.Message{ID: []byte("1"), Method: "tools/call", Params: params}.Encode()
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.URL, bytes.NewReader(message))
	if err != nil {
		w.t.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {mcpwire.Accept}, "Mcp-Protocol-Version": {"2025-11-25"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		w.t.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct {
		Result *Result
		Error  json.RawMessage
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Result == nil {
		w.t.Fatalf("%s: %s %s %v", message, response.Status, reply.Error, err)
	}
	return *reply.Result
}

// Fail makes a call that must fail, and returns its message.
func (w Worker) Fail(tool, args string, values ...any) string {
	w.t.Helper()
	result := w.Call(tool, args, values...)
	if !result.IsError {
		w.t.Fatalf("%s(%s) = %s, want an error", tool, fmt.Sprintf(args, values...), result.Value)
	}
	return result.Content[0].Text
}

// Get makes a call that must succeed, and decodes its result.
func Get[T any](w Worker, tool, args string, values ...any) T {
	w.t.Helper()
	result := w.Call(tool, args, values...)
	if result.IsError {
		w.t.Fatalf("%s(%s): %s", tool, fmt.Sprintf(args, values...), result.Content[0].Text)
	}
	var value T
	if err := json.Unmarshal(result.Value, &value); err != nil {
		w.t.Fatalf("%s: %v in %s", tool, err, result.Value)
	}
	return value
}
