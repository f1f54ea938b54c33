package detect

import "strings"

// privateKey reads the PEM or PGP block whose header begins at start. A plain
// block is one value. Among line numbers or the quotes of source code, each
// line of key material is its own, and what stands between them stays.
func (s *Scanner) privateKey(start int) {
	const (
		shortestLine = 16
		longestGap   = 24  // between two lines
		longestLead  = 160 // between the header and the first line, for Proc-Type and the like
	)
	text := s.text
	at := armourEnd(text, start, "-----BEGIN ")
	from, to, material := start, at, false // the value being gathered
	gather := func(start, end int) {
		if !only(text[to:start], space) {
			if material {
				s.foundOf(apiKey, from, to)
			}
			from = start
		}
		to = end
	}
	for gap := longestLead; at > start && at < len(text) && at-to <= gap; {
		if footer := armourEnd(text, at, "-----END "); footer > at {
			if material && only(text[to:at], space) {
				to = footer
			}
			break
		}
		end := skip(text, at, base64Std)
		if end > at {
			end = skip(text, end, equalsSign)
		}
		line := text[at:end]
		isLast := material && len(line) > 0 && (len(line)%4 == 0 && !only(line, digit) || text[at-1] == '=') &&
			strings.Contains(text[end:min(len(text), end+longestGap)], "-----END ")
		if isLast || len(line) >= shortestLine && (material || classesOf(line)&upper != 0 && (len(line) >= 40 || looksRandom(line))) {
			gather(at, end)
			material, gap = true, longestGap
		}
		at = max(end, at+1)
	}
	if material {
		s.foundOf(apiKey, from, to)
	}
}

// armourEnd returns the end of a private key's header or footer at start, or else start.
func armourEnd(text string, start int, opening string) int {
	if !strings.HasPrefix(text[start:], opening) {
		return start
	}
	end := skip(text, start+len(opening), upper|digit|blank)
	if !strings.Contains(text[start:end], "PRIVATE KEY") || !strings.HasPrefix(text[end:], "-----") {
		return start
	}
	return end + len("-----")
}
