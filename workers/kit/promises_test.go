package kit_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"speedwave/workers/kit"
	"speedwave/workers/kit/kittest"
)

func TestAnEndedCallSendsNoWrite(t *testing.T) {
	inMemory(t, func(http.ResponseWriter, *http.Request) { t.Error("the write arrived") }, func(t *testing.T, client *kit.Client) {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		for range 100 {
			if _, failure := exchange(ended, client, http.MethodPost, "/", "{}"); failure.Message == "" || failure.Uncertain {
				t.Fatalf("got %+v", failure)
			}
		}
	})
}

func TestALinkToAnotherHostGetsNoCredential(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Seen", r.Header.Get("Key")) }
	inMemory(t, echo, func(t *testing.T, client *kit.Client) {
		for address, want := range map[string]string{client.Base.String(): "sesame", "http://elsewhere.test/file": ""} {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
			request.Header.Set("Key", "sesame")
			response, err := client.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if got := response.Header.Get("Seen"); got != want {
				t.Errorf("%s got the key %q", address, got)
			}
		}
	})
}

func TestTheMarkForACredentialIsNotWrittenBack(t *testing.T) {
	type text struct {
		Text string `json:"text"`
	}
	definition := new(shop).definition()
	definition.Tools = func() []kit.Tool {
		return []kit.Tool{kit.Write("save", "Save.", func(s *shop, ctx context.Context, in text) (string, error) {
			kit.Notice(ctx, "saved with %s", s.env.Secrets["key"])
			return in.Text + s.env.Secrets["key"], nil
		})}
	}
	worker := kittest.Start(t, definition, shopEnv())
	saved := worker.Call("save", `{"text":"[REDACTED] "}`)
	if saved.IsError || len(saved.Meta.Notices) != 1 || saved.Meta.Notices[0] != "saved with "+kit.Redacted {
		t.Errorf("got %+v", saved)
	}
	if got := worker.Fail("save", `{"text":%s}`, saved.Value); !strings.Contains(got, "nothing was sent") {
		t.Errorf("got %q", got)
	}
}

func TestAListThatShrinksBetweenPagesSaysSo(t *testing.T) {
	definition := new(shop).definition()
	definition.Tools = func() []kit.Tool {
		return []kit.Tool{kit.Read("list", "List.", func(_ *shop, ctx context.Context, in kit.Paging) ([]int, error) {
			return kit.Collect(ctx, in, func(_ context.Context, page, size int) (kit.Page[int], error) {
				return kit.Page[int]{Items: make([]int, size), Total: 303 - page, More: page < 3}, nil
			})
		})}
	}
	if got := kittest.Start(t, definition, shopEnv()).Call("list", `{}`).Meta.Notices; len(got) != 1 || !strings.Contains(got[0], "shrank") {
		t.Errorf("got the notices %q", got)
	}
}
