package pii

type scanner struct {
	text         string
	spans        []span
	authorityEnd int
}

func scan(_ *ruleSet, text, _ string) []span {
	s := scanner{text: nestedEscapes.decode(text)}
	for i := 0; i < len(s.text); i++ {
		if s.text[i] == '@' {
			i = s.email(i) - 1
		}
	}
	nestedEscapes.locate(text, s.spans)
	return s.spans
}

func (s *scanner) found(k kind, start, end int) int {
	s.spans = append(s.spans, span{start: start, end: end, kind: k})
	return end
}
