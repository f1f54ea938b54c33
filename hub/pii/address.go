package pii

import (
	"net/netip"
	"strings"
)

// addresses finds IP addresses. It is a pass of its own because the category is off by default.
func (s *scanner) addresses() {
	text := s.text
	for at := 0; at < len(text); {
		end := at
		for end < len(text) && (is(text[end], wordByte|dot) || text[end] == ':') {
			end++
		}
		if run := strings.TrimRight(text[at:end], "."); len(run) >= len("0.0.0.0") && !s.address(at, run) {
			// An IPv4 address may follow a label, or come before a port.
			for part := range strings.SplitSeq(run, ":") {
				s.address(at, part)
				at += len(part) + 1
			}
		}
		at = end + 1
	}
}

func (s *scanner) address(start int, text string) bool {
	// Without a digit, "dead::beef" is more likely a name in C++.
	if classesOf(text)&digit == 0 || !strings.ContainsAny(text, ".:") {
		return false
	}
	ip, err := netip.ParseAddr(text)
	if err == nil && !ip.IsLoopback() && !ip.IsUnspecified() {
		s.found(kindIP, start, start+len(text))
	}
	return err == nil
}
