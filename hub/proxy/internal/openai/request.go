package openai

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"speedwave/hub/mcpwire"
	"speedwave/hub/proxy/internal/format"
	"speedwave/hub/text"
)

// A request masks a body by the table of members.
type request struct {
	*format.Masker
	tools map[string]*format.Node // those that the body defines, by their full names
	// Of the item or message being masked: its role, and its API's type for a part that is text.
	role, textType string
}

// define adds a tool, or the tools of a namespace.
func (r *request) define(n *format.Node, namespace string) {
	n = cmp.Or(n.Get("function"), n.Get("custom"), n)
	r.tools[fullName(namespace, n)] = n
	for _, inner := range n.Get("tools").List() {
		r.define(inner, n.Text("name"))
	}
}

func fullName(namespace string, n *format.Node) string {
	if namespace == "" || namespace == "functions" { // the default one
		return n.Text("name")
	}
	return strings.TrimSuffix(namespace, "__") + "__" + n.Text("name")
}

// enter deals with what the table cannot say of an object.
func (r *request) enter(n *format.Node, at format.Place) (err error) {
	switch id := n.Text("call_id") + n.Text("tool_call_id"); {
	case at.Key == "" && string(n.Get("background").Raw()) == "true": // its answer would be fetched without the request
		return format.LeansOn("background")
	case at.Key == "input" && n.Text("id") != "" && n.Text("type")+n.Text("role") == "": // it needs no type
		return format.LeansOn("item_reference")
	case at.Key == "tools" || at.Key == "functions":
		r.define(n, "")
	case at.Key == "tool_calls":
		r.NoteCall(cmp.Or(n.Get("function"), n.Get("custom")), n.Text("id"))
	case at.Key == "input" || at.Key == "messages":
		r.role, r.textType = n.Text("role"), map[string]string{"input": "input_text", "messages": "text"}[at.Key]
		r.NoteCall(n, id)
		err = r.Explain(cmp.Or(n.Get("output"), n.Get("content")), id, r.textType)
	}
	r.media(n, r.role == "user" && at == format.InMessage)
	if at.Key == "output" && bytes.Contains(n.Get("text").Raw(), []byte(`\"wall_time_seconds\"`)) {
		err = r.wrapped(n.Get("text"), nil) // by Codex, around a command's output: the escapes are no part of its values
	}
	tool := r.tools[fullName(n.Text("namespace"), n)]
	if input := n.Get("input"); isScript(tool) && mcpwire.IsString(input.Raw()) {
		err = cmp.Or(err, r.maskScript(input))
	}
	return cmp.Or(err, r.wrapped(n.Get("arguments"), tool))
}

// wrapped masks a string that holds a JSON object as that object. A tool may have the provider encrypt arguments.
func (r *request) wrapped(member, tool *format.Node) (err error) {
	object := format.Object(mcpwire.AppendText(nil, member.Raw()))
	if object == nil {
		return nil
	}
	parts := []*format.Node{object}
	if bytes.Contains(tool.Get("parameters").Raw(), []byte(`"encrypted"`)) {
		parts = slices.DeleteFunc(slices.Clone(object.Children), isEncrypted)
	}
	for _, part := range parts {
		err = cmp.Or(err, r.Mask(part, format.Input))
	}
	member.SetMasked(mcpwire.AppendQuoted(nil, object.Bytes()))
	return err
}

func isEncrypted(argument *format.Node) bool {
	return bytes.HasPrefix(argument.Raw(), []byte(`"gAAAA`))
}

var dataURL = text.Pattern(`^data:(\w+/[\w.+-]+);base64,`)

// media masks the data of an image or the like, or puts a line of text in the part's place. Chat Completions has the
// data one level down, in a member that is named like the part's type.
func (r *request) media(part *format.Node, byUser bool) {
	kind := part.Text("type")
	for _, member := range cmp.Or(part.Get(kind), part).Children {
		if Members.Of(member.Key, kind)&format.Media == 0 {
			continue
		}
		text := mcpwire.Text(member.Raw())
		head, mimeType := "", map[string]string{"input_audio": "audio/*", "image_generation_call": "image/*"}[kind]
		if match := dataURL().FindStringSubmatch(text); match != nil {
			head, mimeType = match[0], match[1]
		} else if text == "" || strings.ContainsAny(text, ".:@ ") {
			continue // an address is masked as text is
		}
		own := byUser && strings.Contains(kind, "image") || kind == "image_generation_call"
		out, withheld := r.MaskMedia(text[len(head):], mimeType, own)
		if member.SetMasked(mcpwire.AppendQuoted(nil, head+out)); withheld {
			part.SetMasked(fmt.Appendf(nil, `{"type":%q,"text":%s}`, r.textType, mcpwire.AppendQuoted(nil, out)))
		}
	}
}
