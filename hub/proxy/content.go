package proxy

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"speedwave/hub/mcpwire"
)

// A client sends its whole history with each request. recordedParts knows the parts whose content the log has of today,
// so that only what is new is written. That also covers a history which began before the recording did.
type recordedParts struct {
	mu   sync.Mutex
	day  string
	sums map[partSum]bool
}

// A partSum stands for a member of a request, or for a message together with all before it.
type partSum [sha256.Size]byte

const maxRecordedParts = 100_000

// fresh returns the text of a masked body's new parts, and their sums. The last message always counts as new.
func (r *recordedParts) fresh(body []byte) (content []byte, sums []partSum) {
	var last []byte
	take := func(reader *mcpwire.Reader, before partSum) partSum {
		last = appendTexts(nil, reader, "")
		sum := partSum(sha256.Sum256(append(before[:], last...)))
		if !r.has(sum) {
			content, sums, last = append(content, last...), append(sums, sum), nil
		}
		return sum
	}
	_, _ = mcpwire.Walk(body, func(reader *mcpwire.Reader) { // it has just been masked, so it is JSON
		reader.Members(func(name []byte) {
			isHistory, chain := string(name) == "messages" || string(name) == "input", partSum{}
			if reader.Peek() != '[' {
				take(reader, chain)
			} else {
				last = nil
				reader.Items(func() {
					if sum := take(reader, chain); isHistory {
						chain = sum
					}
				})
			}
			if isHistory {
				content = append(content, last...)
			}
		})
	})
	return content, sums
}

// appendTexts appends a value as plain text, with a line for each text or number.
func appendTexts(dst []byte, r *mcpwire.Reader, key string) []byte {
	switch r.Peek() {
	case '{':
		r.Members(func(name []byte) {
			if string(name) == "cache_control" { // a client moves it from message to message
				r.Value()
			} else {
				dst = appendTexts(append(append(dst, name...), ": "...), r, string(name))
			}
		})
	case '[':
		r.Items(func() { dst = appendTexts(dst, r, key) })
	case '"':
		value := r.Value()
		isBytes := key == "data" || key == "signature" || key == "encrypted_content" || bytes.HasPrefix(value, []byte(`"data:`))
		if isBytes && len(value) > 100 && !bytes.ContainsAny(value, " @[") {
			return fmt.Appendf(dst, "(%d bytes of encoded data)\n", len(value))
		}
		dst = append(mcpwire.AppendText(dst, value), '\n')
	default:
		dst = append(append(dst, r.Value()...), '\n')
	}
	return dst
}

func (r *recordedParts) has(sum partSum) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sums[sum] && r.day == time.Now().Format(time.DateOnly)
}

func (r *recordedParts) add(sums []partSum) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if today := time.Now().Format(time.DateOnly); r.day != today || len(r.sums) > maxRecordedParts {
		r.day, r.sums = today, map[partSum]bool{}
	}
	for _, sum := range sums {
		r.sums[sum] = true
	}
}
