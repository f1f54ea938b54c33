package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dop251/goja"

	"speedwave/hub/sandbox/internal/wire"
)

const (
	// maxNotices are spelt out; further ones are counted.
	maxNotices     = 10
	maxNoticeBytes = 256 << 10
)

// notices gather what a script may have missed. One can be withdrawn until the
// script ends, as a rejection may still find its handler.
type notices struct {
	open       map[int]notice
	lastID     int
	rejections map[*goja.Promise]int
	tools      map[goja.Value]string // the tool that each error came from
	fatal      goja.Value            // what ended the script, which is reported as its failure
}

// notice is a text, or else the reason of a failure.
type notice struct {
	text   string
	reason goja.Value
	gap    bool // work was lost, as it is with any failure
}

func newNotices() notices {
	return notices{open: map[int]notice{}, rejections: map[*goja.Promise]int{}, tools: map[goja.Value]string{}}
}

func (n *notices) put(entry notice) int {
	n.lastID++
	n.open[n.lastID] = entry
	return n.lastID
}

func (n *notices) add(text string) int    { return n.put(notice{text: text}) }
func (n *notices) addGap(text string) int { return n.put(notice{text: text, gap: true}) }
func (n *notices) withdraw(id int)        { delete(n.open, id) }

func (n *notices) trackRejection(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionHandle {
		n.withdraw(n.rejections[promise])
		delete(n.rejections, promise)
	} else {
		n.rejections[promise] = n.put(notice{reason: promise.Result()})
	}
}

// failedCall notes the source of an error. After the script has returned, no
// handler can put the failure into the result, so it is always a notice.
func (n *notices) failedCall(reason goja.Value, tool string, afterReturn bool) {
	n.tools[reason] = tool
	if afterReturn {
		n.put(notice{reason: reason})
	}
}

func (w *world) sendNotices() {
	n := &w.notices
	if w.tokens.searchedBlindly() {
		n.add(noticeOfBlindSearch)
	}
	told := map[*goja.Object]bool{}
	count, laterKind := 0, uint32(0)
	for _, id := range slices.Sorted(maps.Keys(n.open)) {
		entry := n.open[id]
		if entry.reason != nil && n.fatal != nil && entry.reason.SameAs(n.fatal) {
			continue
		}
		if reason, ok := entry.reason.(*goja.Object); ok {
			if told[reason] {
				continue
			}
			told[reason] = true
		}
		var kind uint32
		if entry.gap || entry.reason != nil {
			kind = wire.Gap
		}
		if count++; count > maxNotices {
			laterKind |= kind
			continue
		}
		text := w.noticeText(entry)
		w.hub.Queue(wire.Frame{Kind: wire.Notice, ID: kind, Body: []byte(text[:min(len(text), maxNoticeBytes)])})
	}
	if count > maxNotices {
		w.hub.Queue(wire.Frame{Kind: wire.Notice, ID: laterKind, Body: fmt.Appendf(nil, "%d more notices are not shown.", count-maxNotices)})
	}
}

func (w *world) noticeText(entry notice) string {
	if entry.reason == nil {
		return entry.text
	}
	subject := "A promise"
	if reason, ok := entry.reason.(*goja.Object); ok && w.notices.tools[reason] != "" {
		subject = "A call of " + w.notices.tools[reason]
	}
	return fmt.Sprintf("%s that the script did not await failed: %v", subject, w.explain(entry.reason))
}
