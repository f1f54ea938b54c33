package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"speedwave/hub/pii"
)

// maxBody is twice what Anthropic's API accepts.
const maxBody = 64 << 20

func readBody(r *http.Request) ([]byte, error) {
	tooLarge := refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d MiB, so it was not sent", maxBody>>20)}
	if r.ContentLength > maxBody {
		return nil, tooLarge
	}
	var source io.Reader = r.Body
	var err error
	switch strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ",")) {
	case "", "identity":
	case "gzip":
		source, err = gzip.NewReader(r.Body)
	default:
		return nil, refusal{http.StatusUnsupportedMediaType, "the body cannot be scanned, so it was not sent; send it uncompressed or with gzip"}
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if err == nil {
		_, err = body.ReadFrom(io.LimitReader(source, maxBody+1))
	}
	if err != nil {
		return nil, refusal{http.StatusBadRequest, "the body cannot be read, so it was not sent: " + err.Error()}
	}
	if body.Len() > maxBody {
		return nil, tooLarge
	}
	return body.Bytes(), nil
}

// A request masks a body. Everything is scanned, known to the proxy or not,
// except for what the API needs back exactly as it gave it.
type request struct {
	conversation *pii.Conversation
	tools        []string // the names that the body defines
}

// A level is a kind of object in a body.
type level int

const (
	levelBody level = iota
	levelTool
	levelMessage
	levelBlock
	levelInnerBlock // in a tool's result, or a citation
)

// promptOrder is the order in which the provider's cache reads a body; other
// members come last. Masking follows it, so that a new message cannot change
// what precedes it.
var promptOrder = map[string]int{"tools": -3, "system": -2, "messages": -1}

func (r *request) mask(body []byte) ([]byte, error) { return r.object(body, levelBody) }

func (r *request) object(raw []byte, at level) ([]byte, error) {
	object, err := open(raw, '{')
	if err != nil {
		return nil, err
	}
	switch {
	case at == levelBlock && isSigned(object):
		r.conversation.Observe(raw)
		return raw, nil
	case at == levelTool:
		r.tools = append(r.tools, object.text("name"))
	}
	members := make([]*member, len(object.members))
	for i := range members {
		members[i] = &object.members[i]
	}
	if at == levelBody {
		slices.SortStableFunc(members, func(a, b *member) int { return promptOrder[a.key] - promptOrder[b.key] })
	}
	for _, m := range members {
		if err := r.member(object, m, at); err != nil {
			return nil, err
		}
	}
	return object.bytes(), nil
}

func (r *request) member(object container, m *member, at level) error {
	value := object.valueOf(m)
	if isHandle(m.key, value) {
		return nil
	}
	if inner, ok := at.below(m.key); ok && (value[0] == '[' || value[0] == '{') {
		masked, err := r.objects(value, inner)
		object.setValue(m, masked)
		return err
	}
	// The key goes along: it may say what the value is, or be a value itself.
	alone := slices.Concat([]byte("{"), object.raw[m.start:m.end], []byte("}"))
	masked, err := r.conversation.MaskJSON(alone)
	if err == nil && !bytes.Equal(masked, alone) {
		m.edited = masked[1 : len(masked)-1]
	}
	return err
}

// below returns the level of the objects under a key.
func (at level) below(key string) (level, bool) {
	switch {
	case at == levelBody && key == "tools":
		return levelTool, true
	case at == levelBody && key == "messages":
		return levelMessage, true
	case at == levelMessage && key == "content":
		return levelBlock, true
	case at == levelBody && key == "tool_choice", at == levelBlock && (key == "content" || key == "citations"):
		return levelInnerBlock, true
	}
	return 0, false
}

// objects masks an object, or an array of them.
func (r *request) objects(raw []byte, at level) ([]byte, error) {
	if raw[0] == '{' {
		return r.object(raw, at)
	}
	array, err := open(raw, '[')
	for i := 0; err == nil && i < len(array.members); i++ {
		element := array.valueOf(&array.members[i])
		if element[0] == '{' {
			element, err = r.object(element, at)
		} else {
			element, err = r.conversation.MaskJSON(element)
		}
		array.setValue(&array.members[i], element)
	}
	return array.bytes(), err
}

// isSigned reports whether the provider rejects a block unless it comes back unchanged.
func isSigned(block container) bool {
	kind := block.text("type")
	return kind == "thinking" && block.text("signature") != "" || kind == "redacted_thinking"
}

// isHandle reports whether a member is one of the API's names, ids or opaque
// values, which a token would make invalid.
func isHandle(key string, value []byte) bool {
	switch key {
	case "type", "role", "model", "id", "tool_use_id", "name", "tool_name", "server_name", "encrypted_content", "encrypted_index":
		return value[0] == '"' && !bytes.ContainsAny(value, ` @\`)
	}
	return false
}
