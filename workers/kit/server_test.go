package kit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

type shop struct {
	env            kit.Env
	started, ended chan struct{}
}

type orderInput struct {
	ID       int64    `json:"id" jsonschema:"the order's number"`
	Customer kit.Ref  `json:"customer,omitempty"`
	Include  []string `json:"include,omitempty" enum:"lines,notes"`
	Note     *string  `json:"note,omitempty"`
	kit.Paging
}

type order struct {
	ID       int64    `json:"id"`
	Customer string   `json:"customer"`
	Lines    []string `json:"lines"`
	Paid     *bool    `json:"paid"`
}

func (s *shop) Check(context.Context) error { return errors.New("refused " + s.env.Secrets["key"]) }

func (s *shop) getOrder(_ context.Context, in orderInput) (order, error) {
	return order{ID: in.ID, Customer: string(in.Customer)}, nil
}

func (s *shop) listOrders(context.Context, struct{}) ([]order, error) { return nil, nil }

func (s *shop) getKey(context.Context, struct{}) (string, error) {
	return "key=" + s.env.Secrets["key"], nil
}

func (s *shop) pay(context.Context, struct{}) (bool, error) {
	return false, fmt.Errorf("paying: %w", &kit.Error{Message: "busy for " + s.env.Secrets["key"], Retryable: true})
}

func (s *shop) crash(context.Context, struct{}) (bool, error) { panic(s.env.Secrets["key"]) }

func (s *shop) wait(ctx context.Context, _ struct{}) (bool, error) {
	close(s.started)
	<-ctx.Done()
	close(s.ended)
	return false, ctx.Err()
}

func (s *shop) definition() kit.Definition {
	s.started, s.ended = make(chan struct{}), make(chan struct{})
	return kit.Definition{
		Type:     "shop",
		Settings: []kit.Setting{{Name: "host_url", Help: "its address", Required: true, Kind: kit.URL}, kit.CAFile},
		Secrets:  []kit.Secret{{Name: "key", Help: "its key", Required: true}},
		Open:     func(env kit.Env) (kit.Service, error) { s.env = env; return s, nil },
		Tools: func() []kit.Tool {
			return []kit.Tool{
				kit.Read("getOrder", "Get an order.", (*shop).getOrder),
				kit.Read("listOrders", "List orders.", (*shop).listOrders),
				kit.Read("getKey", "Echo the key.", (*shop).getKey),
				kit.Write("pay", "Pay.", (*shop).pay),
				kit.Delete("crash", "Crash.", (*shop).crash),
				kit.Read("wait", "Wait.", (*shop).wait),
				kit.Read("waitBriefly", "Wait.", (*shop).wait).WithTimeout(5 * time.Millisecond),
			}
		},
	}
}

const shopKey = "open<sesame>/now"

func shopEnv() kit.Env {
	return kit.Env{Settings: map[string]string{"host_url": " HTTP://LocalHost:1/shop// "}, Secrets: map[string]string{"key": "\ufeff" + shopKey + "\r\n"}}
}

func TestSchemasComeFromTheTypes(t *testing.T) {
	tool := new(shop).definition().Tools()[0]
	input, output := tool.InputSchema(), tool.OutputSchema()
	sameJSON(t, input, `{"type":"object","required":["id"],"additionalProperties":false,"properties":{
		"id":{"type":"integer","description":"the order's number"},
		"customer":{"type":["string","integer"]},
		"include":{"type":"array","items":{"type":"string","enum":["lines","notes"]}},
		"note":{"type":"string"},
		"limit":{"type":"integer","minimum":1,"description":"default: all, or an error past 1000"},
		"offset":{"type":"integer","minimum":0}}}`)
	sameJSON(t, output, `{"type":"object","required":["id","customer","lines","paid"],"properties":{
		"id":{"type":"integer"},"customer":{"type":"string"},
		"lines":{"type":"array","items":{"type":"string"}},"paid":{"type":["null","boolean"]}}}`)
}

func sameJSON(t *testing.T, value any, want string) {
	t.Helper()
	encoded, err := json.Marshal(value)
	var got, wanted any
	if err := errors.Join(err, json.Unmarshal(encoded, &got), json.Unmarshal([]byte(want), &wanted)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheOfficialClientDiscoversAndCalls(t *testing.T) {
	worker := kittest.Start(t, new(shop).definition(), shopEnv())
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: worker.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	got := map[string]string{}
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		got[tool.Name] = fmt.Sprint(tool.Annotations.ReadOnlyHint, *tool.Annotations.DestructiveHint, tool.Meta)
	}
	for name, want := range map[string]string{
		"getOrder":    "true false map[deferLoading:true]",
		"pay":         "false false map[deferLoading:true]",
		"crash":       "false true map[deferLoading:true]",
		"waitBriefly": "true false map[deferLoading:true timeoutMs:5]",
	} {
		if got[name] != want {
			t.Errorf("%s is listed as %q, want %q", name, got[name], want)
		}
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "listOrders"})
	if err != nil {
		t.Fatal(err)
	}
	sameJSON(t, result.StructuredContent, `[]`)
}

func TestResultsKeepDigitsAndComeOnce(t *testing.T) {
	result := kittest.Start(t, new(shop).definition(), shopEnv()).Call("getOrder", `{"id":9007199254740993,"customer":9007199254740995}`)
	want := `{"id":9007199254740993,"customer":"9007199254740995","lines":[],"paid":null}`
	if string(result.Value) != want || len(result.Content) != 0 {
		t.Errorf("got %s and %d content blocks, want only %s", result.Value, len(result.Content), want)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	worker := kittest.Start(t, new(shop).definition(), shopEnv())
	for args, want := range map[string]string{
		`{}`: "id", `{"id":"7"}`: "id", `{"id":1,"colour":2}`: "colour", `{"id":1,"include":["x"]}`: "lines", `{"id":1,"limit":0}`: "limit",
	} {
		if message := worker.Fail("getOrder", "%s", args); !strings.Contains(message, "invalid arguments") || !strings.Contains(message, want) {
			t.Errorf("%s: %q does not name %q", args, message, want)
		}
	}
}

func TestTheCredentialNeverLeaves(t *testing.T) {
	var log bytes.Buffer
	env := shopEnv()
	env.Log = zerolog.New(zerolog.SyncWriter(&log))
	definition := new(shop).definition()
	worker := kittest.Start(t, definition, env)

	if got := kittest.Get[string](worker, "getKey", `{}`); got != "key=[REDACTED][speedwave]" {
		t.Errorf("result %q", got)
	}
	if got := worker.Call("pay", `{}`); got.Content[0].Text != "paying: busy for [REDACTED][speedwave]" || !got.Meta.Retryable {
		t.Errorf("failure %+v", got)
	}
	if got := worker.Call("crash", `{}`); !got.IsError || got.Meta.Outcome != "unknown" || strings.Contains(got.Content[0].Text, "sesame") {
		t.Errorf("panic %+v", got)
	}
	if err := definition.Check(t.Context(), env); err == nil || err.Error() != "refused [REDACTED][speedwave]" {
		t.Errorf("check: %v", err)
	}
	if !strings.Contains(log.String(), "tool panicked") || strings.Contains(log.String(), "sesame") {
		t.Errorf("log: %s", &log)
	}
}

func TestATimeLimitEndsTheCall(t *testing.T) {
	if got := kittest.Start(t, new(shop).definition(), shopEnv()).Call("waitBriefly", `{}`); !got.IsError || !got.Meta.Retryable {
		t.Errorf("got %+v, want a retryable failure", got)
	}
}

func postWait(ctx context.Context, url, origin string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wait"}}`))
	if err != nil {
		return 0, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Origin": {origin}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func TestHangingUpEndsTheCall(t *testing.T) {
	service := new(shop)
	worker := kittest.Start(t, service.definition(), shopEnv())
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-service.started; cancel() }()
	if _, err := postWait(ctx, worker.URL, ""); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	select {
	case <-service.ended:
	case <-time.After(30 * time.Second):
		t.Fatal("the tool is still running")
	}
}

func TestWebPagesAreRefused(t *testing.T) {
	worker := kittest.Start(t, new(shop).definition(), shopEnv())
	if status, err := postWait(t.Context(), worker.URL, "http://example.com"); status != http.StatusForbidden {
		t.Errorf("got %d, %v", status, err)
	}
}

func TestSettingsAndSecretsArriveTidy(t *testing.T) {
	service := new(shop)
	kittest.Start(t, service.definition(), shopEnv())
	if url, key := service.env.Settings["host_url"], service.env.Secrets["key"]; url != "http://localhost:1/shop" || key != shopKey {
		t.Errorf("got %q and %q", url, key)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, test := range []struct{ name, value, want string }{
		{"host_url", " ", "host_url: is missing (its address)"},
		{"host_url", "example.com", "host_url: must be a full http"},
		{"host_url", "localhost:3000", "host_url: must be a full http"},
		{"host_url", "ftp://example.com", "host_url: must be a full http"},
		{"host_url", "https://ann:sesame@example.com", "host_url: must not hold a user name or password"},
		{"host_url", "https://ann:sesame%@example.com", "host_url: must be a full http"},
		{"host_url", "https://example.com/?key=sesame", "host_url: must be the address of the service alone"},
		{"host_url", "https://example.com:70000", "host_url: must have a port"},
		{"url", "https://example.com", "url: shop has no such setting; it takes host_url, ca_file"},
		{"key", "sesame", "key: is a secret"},
	} {
		err := new(shop).definition().Validate(map[string]string{test.name: test.value})
		if err == nil || !strings.HasPrefix(err.Error(), test.want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s=%s: got %v, want %q", test.name, test.value, err, test.want)
		}
	}
}

func TestBadSecretsAreNamed(t *testing.T) {
	for value, want := range map[string]string{"\n": "key: is missing", "one\ntwo": "key: must be one line", "k\x00e\x00y\x00": "key: must be one line of UTF-8"} {
		env := shopEnv()
		env.Secrets["key"] = value
		if _, err := new(shop).definition().Handler(env); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", value, err, want)
		}
	}
}
