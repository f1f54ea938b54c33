package text

import "strings"

// Head returns the first n characters of s.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for end := range s {
		if n--; n < 0 {
			return s[:end]
		}
	}
	return s
}

// Shorten returns s if it has at most limit characters, and otherwise its start and "…", limit characters in all.
func Shorten(s string, limit int) string {
	if len(Head(s, limit)) == len(s) {
		return s
	}
	return Head(s, limit-1) + "…"
}

// Abridge is for prose: it puts s on one line, keeps at most limit characters, and adds "…" if there were more. It
// cuts between words unless that would lose half of the room.
func Abridge(s string, limit int) string {
	s = strings.Join(strings.Fields(s), " ")
	end := len(Head(s, limit))
	if end == len(s) {
		return s
	}
	if space := strings.LastIndexByte(s[:end+1], ' '); space > end/2 {
		end = space
	}
	return s[:end] + "…"
}
