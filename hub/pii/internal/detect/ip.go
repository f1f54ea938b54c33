package detect

import (
	"net/netip"
	"strings"
)

// ipAddresses finds IP addresses. It is a pass of its own because the category is off by default.
func (s *Scanner) ipAddresses() {
	text := s.text
	for at := 0; at < len(text); {
		end := skip(text, at, wordByte|dot|colonSign)
		if run := strings.TrimRight(text[at:end], "."); len(run) >= len("0.0.0.0") && !s.ipAddress(at, run) {
			// An IPv4 address may follow a label, or come before a port.
			for part := range strings.SplitSeq(run, ":") {
				s.ipAddress(at, part)
				at += len(part) + 1
			}
		}
		at = end + 1
	}
}

func (s *Scanner) ipAddress(start int, text string) bool {
	// Without a digit, "dead::beef" is more likely a name in C++.
	if classesOf(text)&digit == 0 || !strings.ContainsAny(text, ".:") {
		return false
	}
	ip, err := netip.ParseAddr(text)
	if err == nil && !ip.IsLoopback() && !ip.IsUnspecified() {
		s.found(start, start+len(text))
	}
	return err == nil
}
