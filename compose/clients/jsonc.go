package clients

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"speedwave/hub/mcpwire"
)

// jsonc is JSON, with the comments and trailing commas that editors allow. It edits hujson's tree itself, because
// hujson's Patch deletes the comments beside a member that it removes, and does not indent one that it adds.
type jsonc struct{}

func (jsonc) parse(text []byte) (hujson.Value, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	// The added line end closes a comment on the last line.
	root, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err != nil {
		return root, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root.AfterExtra = root.AfterExtra[:len(root.AfterExtra)-1]
	return root, nil
}

func (j jsonc) standard(text []byte) ([]byte, error) {
	root, err := j.parse(text)
	if err != nil {
		return nil, err
	}
	root.Minimize()
	return root.Pack(), nil
}

func (j jsonc) exact(text []byte) (data map[string]any, err error) {
	text, err = j.standard(text)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = cmp.Or(err, decoder.Decode(&data))
	return data, err
}

// item, as the last key of a path, stands for a string in an array: set adds it
// at the end, and remove takes it out.
const item = "\x00"

func (j jsonc) set(text []byte, path []string, value any) ([]byte, error) {
	root, err := j.parse(text)
	if err != nil {
		return nil, err
	}
	at, rest := descend(&root, path)
	style := layout{newline: newline(text), unit: "  "}
	if top, ok := root.Value.(*hujson.Object); ok && len(top.Members) > 0 {
		style.unit = cmp.Or(indentOf(top.Members[0].Name.BeforeExtra), style.unit)
	}
	depth := len(path) - len(rest)
	list, isList := childrenOf(at)
	if len(rest) == 0 || !isList {
		at.Value, err = style.render(nest(rest, value), depth)
		return root.Pack(), err
	}
	added, err := style.render(nest(rest[1:], value), depth+1)
	if err != nil {
		return nil, err
	}
	lead := style.makeRoom(list, depth)
	next := hujson.Value{Value: added}
	if n := len(list.ends); n > 0 && list.ends[n-1].AfterExtra != nil {
		next.AfterExtra = hujson.Extra{} // keeps the trailing comma
	}
	switch parent := at.Value.(type) {
	case *hujson.Object:
		next.BeforeExtra = hujson.Extra(" ")
		parent.Members = append(parent.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: lead, Value: hujson.String(rest[0])}, Value: next})
	case *hujson.Array:
		next.BeforeExtra = lead
		parent.Elements = append(parent.Elements, next)
	}
	return root.Pack(), nil
}

func (j jsonc) remove(text []byte, path []string) ([]byte, error) {
	root, err := j.parse(text)
	if err != nil {
		return nil, err
	}
	at, rest := descend(&root, path[:len(path)-1])
	list, _ := childrenOf(at)
	i := list.index(strings.TrimPrefix(path[len(path)-1], item))
	if len(rest) > 0 || i < 0 {
		return text, nil
	}
	list.closeGap(i)
	switch parent := at.Value.(type) {
	case *hujson.Object:
		parent.Members = slices.Delete(parent.Members, i, i+1)
	case *hujson.Array:
		parent.Elements = slices.Delete(parent.Elements, i, i+1)
	}
	return root.Pack(), nil
}

// descend follows a path as far as it exists, and returns the keys that are left.
func descend(at *hujson.Value, path []string) (*hujson.Value, []string) {
	for len(path) > 0 {
		list, _ := childrenOf(at)
		i := list.index(path[0])
		if i < 0 {
			break
		}
		at, path = list.ends[i], path[1:]
	}
	return at, path
}

// nest wraps a value in the containers that a path names.
func nest(path []string, value any) any {
	for _, key := range slices.Backward(path) {
		if key == item {
			value = []any{value}
		} else {
			value = map[string]any{key: value}
		}
	}
	return value
}

// children are those of an object or array: where each starts and ends, which
// for an array is the same value, and what stands before the closing bracket.
type children struct {
	starts, ends []*hujson.Value
	closing      *hujson.Extra
}

func childrenOf(v *hujson.Value) (list children, ok bool) {
	switch parent := v.Value.(type) {
	case *hujson.Object:
		for i := range parent.Members {
			list.starts, list.ends = append(list.starts, &parent.Members[i].Name), append(list.ends, &parent.Members[i].Value)
		}
		list.closing = &parent.AfterExtra
	case *hujson.Array:
		for i := range parent.Elements {
			list.starts = append(list.starts, &parent.Elements[i])
		}
		list.ends, list.closing = list.starts, &parent.AfterExtra
	}
	return list, list.closing != nil
}

// index finds the last child with a name, which is the one that clients use.
func (c children) index(name string) int {
	for i, start := range slices.Backward(c.starts) {
		if literal, ok := start.Value.(hujson.Literal); ok && literal.Kind() == '"' && literal.String() == name {
			return i
		}
	}
	return -1
}

// closeGap passes on the comments before child i, which is about to go.
func (c children) closeGap(i int) {
	before, following := c.starts[i].BeforeExtra, c.closing
	if i+1 < len(c.starts) {
		following = &c.starts[i+1].BeforeExtra
	} else if i > 0 {
		// The new last child has a trailing comma only if the old one had.
		before, c.ends[i-1].AfterExtra = slices.Concat(c.ends[i-1].AfterExtra, before), nil
		if c.ends[i].AfterExtra != nil {
			c.ends[i-1].AfterExtra = hujson.Extra{}
		}
	}
	kept, _ := splitIndent(before)
	if len(kept) > 0 && !bytes.HasPrefix(bytes.TrimLeft(*following, " \t\r"), []byte("\n")) {
		kept = before // a line comment needs its line end
	}
	*following = slices.Concat(kept, *following)
	if len(c.starts) == 1 && len(bytes.TrimSpace(*following)) == 0 {
		*following = nil
	}
}

// splitIndent cuts off a final line end with the indentation after it.
func splitIndent(extra []byte) (before, indent []byte) {
	before = bytes.TrimRight(extra, " \t")
	before = bytes.TrimSuffix(bytes.TrimSuffix(before, []byte("\n")), []byte("\r"))
	return before, extra[len(before):]
}

func indentOf(extra []byte) string {
	_, indent := splitIndent(extra)
	_, after, _ := bytes.Cut(indent, []byte("\n"))
	return string(after)
}

// A layout is a file's line end and unit of indentation.
type layout struct{ newline, unit string }

func (l layout) render(value any, depth int) (hujson.ValueTrimmed, error) {
	var text bytes.Buffer
	if err := json.Indent(&text, mcpwire.JSON(value), strings.Repeat(l.unit, depth), l.unit); err != nil {
		return nil, err
	}
	parsed, err := hujson.Parse(bytes.ReplaceAll(text.Bytes(), []byte("\n"), []byte(l.newline)))
	return parsed.Value, err
}

// makeRoom returns what goes before a new last child. Comments after the old
// last child stay with it.
func (l layout) makeRoom(list children, depth int) hujson.Extra {
	indent := l.newline + strings.Repeat(l.unit, depth)
	comments, lastLine := splitIndent(*list.closing)
	if len(list.starts) == 0 && len(*list.closing) == 0 {
		lastLine = []byte(indent)
	}
	*list.closing = lastLine
	return slices.Concat(comments, []byte(indent+l.unit))
}
