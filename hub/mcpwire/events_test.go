package mcpwire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

func readAll(stream io.Reader, limit int) (all []Event, err error) {
	for events := NewEventReader(stream, limit); ; {
		event, err := events.Next()
		if err != nil {
			return all, err
		}
		all = append(all, event)
	}
}

func TestEventReader(t *testing.T) {
	long := strings.Repeat("x", 9000)
	for stream, want := range map[string]string{
		"data: a\n\ndata:b\r\n\r\n":                `["" "a" false]["" "b" false]`,
		"\uFEFFid: 1\ndata:  a\ndata\ndata: b\n\n": `["id: 1\n" " a\n\nb" false]`,
		"\n\n: alive\n\ndatabase: x\n\n":           `[": alive\n" "" false]["database: x\n" "" false]`,
		"event: e\ndata: {":                        `["event: e\n" "{" true]`,
		"data: a\n":                                `["" "a" true]`,
		"data: " + long + "\r\n\n":                 `["" "` + long + `" false]`,
	} {
		events, err := readAll(strings.NewReader(stream), 10_000)
		got := ""
		for _, e := range events {
			got += fmt.Sprintf("[%q %q %t]", e.Fields, e.Data, e.Unfinished)
		}
		if got != want || !errors.Is(err, io.EOF) {
			t.Errorf("%.40q: got %.80s, %v", stream, got, err)
		}
	}
	events, err := readAll(strings.NewReader("data: a\n\nid: "+long+"\ndata: "+long+"\n\n"), 10_000)
	if len(events) != 1 || !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %d events, %v", len(events), err)
	}
}

func TestField(t *testing.T) {
	event := Event{Fields: []byte("id: 1\nid:2\nidle: 3\nretry\n: event\n")}
	for name, want := range map[string]string{"id": `"2" true`, "retry": `"" true`, "event": `"" false`} {
		if value, found := event.Field(name); fmt.Sprintf("%q %t", value, found) != want {
			t.Errorf("%s: got %q, %t", name, value, found)
		}
	}
}

// FuzzEvents checks that events do not depend on how a stream is cut into reads, and survive being relayed.
func FuzzEvents(f *testing.F) {
	f.Add("id: 1\r\ndata: {\r\ndata:}\r\n\r\n: alive\n\ndata\n\ndata: cut")
	f.Add("\uFEFFdata:" + strings.Repeat("x", 4088) + "\r\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		const limit = 1 << 24
		events, err := readAll(strings.NewReader(stream), limit)
		var relayed bytes.Buffer
		for _, event := range events {
			_ = event.Write(&relayed)
		}
		for _, same := range []io.Reader{iotest.OneByteReader(strings.NewReader(stream)), &relayed} {
			if again, _ := readAll(same, limit); !reflect.DeepEqual(again, events) || !errors.Is(err, io.EOF) {
				t.Errorf("%#v became %#v (%v)", events, again, err)
			}
		}
	})
}
