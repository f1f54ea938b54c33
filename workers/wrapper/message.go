package wrapper

import (
	"encoding/json"
	"regexp"
	"sync"

	"speedwave/hub/mcpwire"
)

// exchange replaces the value at path in nested objects, if there is one, and
// returns the result and the old value. Other values keep their bytes.
func exchange(object, value json.RawMessage, path ...string) (changed, old json.RawMessage) {
	if len(path) == 0 {
		return value, object
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || members[path[0]] == nil {
		return object, nil
	}
	members[path[0]], old = exchange(members[path[0]], value, path[1:]...)
	return mcpwire.JSON(members), old
}

// SDKs write the id either first or last.
var (
	leadingID = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"id":\s*(\d+),\s*"(?:result|error|jsonrpc)"`)
	})
	trailingID = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:"jsonrpc":\s*"2\.0",\s*"id":\s*(\d+)|"id":\s*(\d+),\s*"jsonrpc":\s*"2\.0")\s*\}\s*$`)
	})
)

// guessID returns the id of an answer that cannot be decoded, or "".
func guessID(head, tail []byte) string {
	if match := leadingID().FindSubmatch(head); match != nil {
		return string(match[1])
	}
	if match := trailingID().FindSubmatch(tail); match != nil {
		return string(match[1]) + string(match[2])
	}
	return ""
}
