package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"speedwave/hub/mcpwire"
)

// FuzzParse holds Parse to encoding/json: it accepts the same objects, and each node is the value that stands there.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[]`, `{"a":1} x`, `{"a":[1,]}`, `{"a":[1}}`, `{"b":"\ud800","b":2}`,
		` {"a" : [ {"\u0061":{"a":[]}}, [1], "x" ], "b": {"a":1.0E3} }` + "\n",
		strings.Repeat(`{"a":[`, 9) + strings.Repeat(`]}`, 9),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		root, err := Parse(body, only("a"))
		if isObject := json.Valid(body) && bytes.TrimSpace(body)[0] == '{'; isObject != (err == nil) {
			t.Fatalf("%q gives %v", body, err)
		} else if !isObject {
			return
		}
		if !bytes.Equal(root.Bytes(), body) {
			t.Fatalf("%q changes without an edit, to %q", body, root.Bytes())
		}
		want := wrapLeaves(t, root)
		if got := decode(t, root.Bytes()); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q is edited to %q, want %v", body, root.Bytes(), want)
		}
	})
}

// wrapLeaves puts each unopened value into an array, and returns what the node should then decode to.
func wrapLeaves(t *testing.T, n *Node) any {
	if !n.Opened {
		wrapped := []byte("[" + string(n.Raw()) + "]")
		n.Set(wrapped)
		return decode(t, wrapped)
	}
	members, items := map[string]any{}, []any{}
	for _, child := range n.Children {
		value := wrapLeaves(t, child)
		members[child.Key], items = value, append(items, value)
	}
	if n.Raw()[0] == '[' {
		return items
	}
	return members
}

func decode(t *testing.T, data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	return value
}

func TestOnlyTheStructureIsOpened(t *testing.T) {
	root, err := Parse([]byte(`{"list":[{"type":"x"}],"input":{"type":"y"}}`), only("list"))
	if err != nil {
		t.Fatal(err)
	}
	if root.Get("list").Children[0].Text("type") != "x" || root.Get("input").Opened || root.Get("a").Text("b") != "" {
		t.Errorf("got %s", mcpwire.JSON(root))
	}
	if _, err := Parse([]byte(`{"a":[`+strings.Repeat("0,", MaxNodes)+`0]}`), only("a")); !errors.Is(err, errTooManyNodes) {
		t.Errorf("too many nodes give %v", err)
	}
}

func only(key string) func(string) bool { return func(k string) bool { return k == key } }
