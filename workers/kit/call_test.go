package kit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

// A depot downloads a file, and then works on it until work returns.
type depot struct {
	client *kit.Client
	work   func(size int)
}

type download struct {
	Path   string   `json:"path"`
	Method string   `json:"method,omitempty"`
	Labels []string `json:"labels,omitempty"`
}

func (*depot) Check(context.Context) error { return nil }

func (d *depot) fetch(ctx context.Context, in download) (int, error) {
	body, failure := exchange(ctx, d.client, in.Method, in.Path, "")
	if failure.Message != "" {
		return 0, &failure
	}
	d.work(len(body))
	return len(body), nil
}

const fileSize = 8 << 20

func withDepot(t *testing.T, work func(int), test func(call func(args string) kittest.Result)) {
	file := bytes.Repeat([]byte("a"), fileSize)
	inMemory(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/sized" {
			w.Header().Set("Content-Length", strconv.Itoa(fileSize))
		}
		if r.URL.Path != "/small" {
			_, _ = w.Write(file)
		}
	}, func(t *testing.T, client *kit.Client) {
		handler, err := kit.Definition{
			Open:  func(kit.Env) (kit.Service, error) { return &depot{client, work}, nil },
			Tools: func() []kit.Tool { return []kit.Tool{kit.Read("fetch", "Fetch.", (*depot).fetch)} },
		}.Handler(kit.Env{})
		if err != nil {
			t.Fatal(err)
		}
		test(func(args string) kittest.Result {
			message := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fetch","arguments":` + args + `}}`
			recorder := httptest.NewRecorder()
			handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(message)))
			var reply struct{ Result kittest.Result }
			if err := json.Unmarshal(recorder.Body.Bytes(), &reply); err != nil {
				t.Error(err, recorder.Body)
			}
			return reply.Result
		})
	})
}

func TestLargeAnswersTakeTurnsWhileSmallOnesGoOn(t *testing.T) {
	for _, path := range []string{"/sized", "/chunked"} {
		var held atomic.Int64
		withDepot(t, func(size int) {
			if now := held.Add(int64(size)); now > 3*fileSize {
				t.Errorf("%s: %d bytes are held at once", path, now)
			}
			time.Sleep(time.Duration(size/fileSize) * time.Second)
			held.Add(-int64(size))
		}, func(call func(string) kittest.Result) {
			var calls sync.WaitGroup
			for range 12 {
				calls.Go(func() {
					if got := call(`{"path":"` + path + `"}`); string(got.Value) != strconv.Itoa(fileSize) {
						t.Errorf("%s: got %+v", path, got)
					}
				})
			}
			synctest.Wait()
			if start := time.Now(); call(`{"path":"/small"}`).IsError || time.Since(start) > 0 {
				t.Errorf("%s: the small call failed or waited", path)
			}
			calls.Wait()
		})
	}
}

func TestWhatFindsNoRoomIsBusy(t *testing.T) {
	withDepot(t, func(int) { time.Sleep(time.Hour) }, func(call func(string) kittest.Result) {
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() { call(`{"path":"/sized"}`) })
		}
		synctest.Wait()
		if got := call(`{"path":"/sized"}`); !got.Meta.Retryable || !strings.Contains(got.Content[0].Text, "busy") {
			t.Errorf("a read gave %+v", got)
		}
		if got := call(`{"path":"/sized","method":"POST"}`); got.Meta.Retryable || got.Meta.Outcome != "unknown" {
			t.Errorf("a write whose answer did not fit gave %+v", got)
		}
		calls.Wait()
	})
}

func TestArgumentsWithTooManyValuesAreRefused(t *testing.T) {
	withDepot(t, func(int) {}, func(call func(string) kittest.Result) {
		got := call(`{"path":"/small","labels":[` + strings.Repeat(`"",`, 500_000) + `""]}`)
		if !got.IsError || !strings.Contains(got.Content[0].Text, "more than 500000 values") {
			t.Errorf("got %+v", got)
		}
	})
}

func TestArgumentsPastTheLimitAreNotRead(t *testing.T) {
	handler, err := new(shop).definition().Handler(shopEnv())
	if err != nil {
		t.Fatal(err)
	}
	request, recorder := httptest.NewRequest(http.MethodPost, "/mcp", io.MultiReader()), httptest.NewRecorder()
	request.ContentLength = 1 << 40
	if handler.ServeHTTP(recorder, request); recorder.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("got %d %s", recorder.Code, recorder.Body)
	}
}

func TestAListStopsAtTheLargestReply(t *testing.T) {
	page := kit.Page[string]{Items: []string{strings.Repeat("a", 25<<20)}, More: true}
	_, err := kit.Collect(t.Context(), kit.Paging{Limit: 5}, func(context.Context, int, int) (kit.Page[string], error) { return page, nil })
	if err == nil || !strings.Contains(err.Error(), "larger than 96 MiB") {
		t.Errorf("got %v", err)
	}
}
