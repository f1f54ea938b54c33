package mcpwire

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

func TestGuess(t *testing.T) {
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":12,"result":{"id":3}}`:                    "12",
		`{"jsonrpc": "2.0", "id": 12, "error": {}}`:                      "12",
		`{"result":{"id":3},"jsonrpc":"2.0","id":12}` + "\r\n":           "12",
		`{"result":{"id":3},"id":12,"jsonrpc":"2.0"}`:                    "12",
		`{"jsonrpc":"2.0","id":12,"method":"sampling/createMessage"}`:    "12?",
		`{"method":"tools/call","params":{},"jsonrpc":"2.0","id":"a-1"}`: `"a-1"?`,
		`{"jsonrpc":"2.0","method":"notifications/x","params":{"id":3}}`: "",
		`{"id":3,"msg":"a log line"}`:                                    "",
	} {
		if id, isRequest := Guess([]byte(line)); string(id)+map[bool]string{true: "?"}[isRequest] != want {
			t.Errorf("%s: got %s, %t, want %s", line, id, isRequest, want)
		}
	}
}

// watched yields x, and notes the most that the heap has held meanwhile.
type watched struct{ reads, peak uint64 }

func (w *watched) Read(p []byte) (int, error) {
	if w.reads++; w.reads%256 == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		w.peak = max(w.peak, stats.HeapAlloc)
	}
	return copy(p, strings.Repeat("x", len(p))), nil
}

func TestALinePastTheLimitIsNotHeld(t *testing.T) {
	var middle watched
	r := bufio.NewReaderSize(io.MultiReader(strings.NewReader(`{"result":"`), io.LimitReader(&middle, 256<<20),
		strings.NewReader(`","jsonrpc":"2.0","id":7}`+"\nnext")), 64<<10)
	line, _ := ReadLine(r, 1<<20, nil)
	if id, _ := Guess(line.Text); !errors.Is(line.Dropped, ErrTooLarge) || string(id) != "7" || middle.peak > 16<<20 {
		t.Errorf("got %v for id %s, holding %d MB", line.Dropped, id, middle.peak>>20)
	}
	if line, err := ReadLine(r, 1<<20, nil); string(line.Text) != "next" || !errors.Is(err, io.EOF) {
		t.Errorf("then %q, %v", line.Text, err)
	}
}

func FuzzReadLine(f *testing.F) {
	f.Add("one\r\n\n" + strings.Repeat("long ", 40) + "\nlast")
	f.Fuzz(func(t *testing.T, text string) {
		r := bufio.NewReaderSize(strings.NewReader(text), 16)
		for want := range strings.Lines(text) {
			got, _ := ReadLine(r, 40, nil)
			if dropped := got.Dropped != nil; dropped != (len(want) > 40) || !dropped && string(got.Text) != want {
				t.Fatalf("got %+v for %q", got, want)
			}
		}
	})
}

func FuzzComplaint(f *testing.F) {
	f.Add(`a, scope="other"`, "files:read files:write", `{"scope":"body"}`)
	f.Add("", `https://example.com/a?b=c`, "<title>")
	f.Fuzz(func(t *testing.T, realm, scope, body string) {
		challenge := "Bearer realm=" + strconv.Quote(realm) + ", scope=" + strconv.Quote(scope)
		got := ComplaintOf(http.Header{"Www-Authenticate": {"Negotiate", challenge}}, []byte(body)).Param("scope")
		if strconv.Quote(scope) == `"`+scope+`"` && got != scope {
			t.Errorf("%s gave the scope %q", challenge, got)
		}
	})
}
