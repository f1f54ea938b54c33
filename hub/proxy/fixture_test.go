package proxy

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"speedwave/hub/control"
	"speedwave/hub/pii"
)

const (
	secretPath = "unguessable"
	mail       = "anna.nowak@example.com"
	password   = "tr0ub4dor"
)

// A stack is a proxy in front of a provider that the test scripts.
type stack struct {
	testing.TB
	url, root, providerURL string
	openAIPath             string
	options                Options
	engine                 *pii.Engine
	proxy                  *Proxy

	mu       sync.Mutex
	answer   http.HandlerFunc
	received []received
}

type received struct {
	*http.Request
	body string
}

func newStack(t testing.TB, rules pii.Rules) *stack {
	t.Helper()
	dir := t.TempDir()
	s := &stack{TB: t, options: Options{ConfigFile: filepath.Join(dir, "proxy.json"), KeyDir: filepath.Join(dir, "keys"), AuditDir: t.TempDir()}}
	s.reply(http.StatusOK, "application/json", `{"content":[]}`)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.received = append(s.received, received{r, string(body)})
		answer := s.answer
		s.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(provider.Close)
	s.providerURL = provider.URL
	s.configure(rules)
	s.must(pii.CreateKeys(s.options.KeyDir))
	var err error
	s.engine, err = pii.Load(s.options.KeyDir, rules)
	s.must(err)

	p, err := New(s.options)
	s.must(err)
	s.proxy = p
	server := httptest.NewServer(p)
	t.Cleanup(func() {
		server.Close()
		s.must(p.Close())
	})
	s.root, s.url = server.URL, server.URL+"/"+secretPath
	return s
}

func (s *stack) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stack) configure(rules pii.Rules) {
	hash := sha256.Sum256([]byte(secretPath))
	draft := s.options.ConfigFile + ".new"
	s.must(os.WriteFile(draft, []byte(encode(control.ProxyConfig{ProviderURL: s.providerURL, OpenAIURL: s.providerURL + s.openAIPath, PathHash: hex.EncodeToString(hash[:]), PII: rules})), 0o600))
	s.must(os.Rename(draft, s.options.ConfigFile))
}

func (s *stack) script(answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

func (s *stack) reply(status int, contentType, body string) {
	s.script(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

// drain returns the requests that have reached the provider since the last call.
func (s *stack) drain() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := s.received
	s.received = nil
	return all
}

type answer struct {
	status int
	header http.Header
	body   string
}

// do sends a request; headers are names and values in turn.
func (s *stack) do(method, url, body string, headers ...string) answer {
	s.Helper()
	r, err := http.NewRequestWithContext(s.Context(), method, url, strings.NewReader(body))
	s.must(err)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return answer{response.StatusCode, response.Header, string(text)}
}

// send posts a message, and returns what the provider and then the client got.
func (s *stack) send(body string) (sent, replied string) {
	s.Helper()
	got := s.do(http.MethodPost, s.url+"/v1/messages", body)
	all := s.drain()
	if got.status != http.StatusOK || len(all) != 1 {
		s.Fatalf("status %d after %d requests to the provider: %s", got.status, len(all), got.body)
	}
	return all[0].body, got.body
}

// token returns the token that value gets after the words of label.
func (s *stack) token(label, value string) string {
	s.Helper()
	token := strings.TrimPrefix(s.engine.MaskText(label+value, nil), label)
	if token == value {
		s.Fatalf("%s%s is not masked", label, value)
	}
	return token
}

// alias returns what the provider sees of value after the words of label. The proxy then knows it as a recent one.
func (s *stack) alias(label, value string) string {
	s.Helper()
	shown, err := s.engine.NewTurn(&s.proxy.aliases, nil, nil).MaskMember("", []byte(encode(s.token(label, value))))
	s.must(err)
	return strings.Trim(string(shown), `"`)
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// A block is a content block of a scripted reply: text, thinking, or a tool's input as JSON.
type block struct{ kind, tool, content string }

// events streams the blocks in pieces of the given size.
func events(size int, blocks ...block) string {
	var out bytes.Buffer
	event := func(kind, members string) {
		fmt.Fprintf(&out, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, members)
	}
	event("message_start", `,"message":{"id":"m1","content":[]}`)
	for i, b := range blocks {
		start, delta, key := fmt.Sprintf(`{"type":%q,%[1]q:""}`, b.kind), b.kind+"_delta", b.kind
		if b.tool != "" {
			start, delta, key = fmt.Sprintf(`{"type":%q,"id":"t","name":%q,"input":{}}`, b.kind, b.tool), "input_json_delta", "partial_json"
		}
		event("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":%s`, i, start))
		for rest := []rune(b.content); len(rest) > 0; rest = rest[min(size, len(rest)):] {
			event("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":{"type":%q,%q:%s}`, i, delta, key, encode(string(rest[:min(size, len(rest))]))))
			event("ping", "")
		}
		event("content_block_stop", fmt.Sprintf(`,"index":%d`, i))
	}
	event("message_stop", "")
	return out.String()
}

// assemble joins the deltas of each block, as a client does.
func assemble(t testing.TB, stream string) []string {
	t.Helper()
	var blocks []string
	stopped := map[int]bool{}
	for line := range strings.Lines(stream) {
		data, ok := strings.CutPrefix(line, "data: ")
		if !ok {
			continue
		}
		var event struct {
			Type  string
			Index int
			Start struct{ Text string } `json:"content_block"`
			Delta struct {
				Text, Thinking string
				JSON           string `json:"partial_json"`
			}
		}
		if err := json.Unmarshal([]byte(data), &event); err != nil {
			t.Fatalf("%v in %s", err, data)
		}
		switch event.Type {
		case "content_block_start":
			blocks = append(blocks, event.Start.Text)
		case "content_block_delta":
			if stopped[event.Index] {
				t.Errorf("a delta after the end of block %d", event.Index)
			}
			blocks[event.Index] += event.Delta.Text + event.Delta.Thinking + event.Delta.JSON
		case "content_block_stop":
			stopped[event.Index] = true
		}
	}
	return blocks
}
