package excerpt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"speedwave/hub/mcpwire"
)

// FitJSON returns a JSON value with fewer items, members and characters, so that [Fit] takes it whole. It also says
// what is shown of each part that has lost something.
func FitJSON(value string, n int) (shown, leftOut string) {
	head, _ := Fit(value, n)
	for room := len(head); ; room = min(room*19/20, len(head)) {
		var s shortener
		shown = s.shorten([]byte(value), room, "", 0)
		if head, _ = Fit(shown, n); len(head) == len(shown) || room == 0 {
			if len(s.cuts) > 4 {
				s.cuts = append(s.cuts[:3], fmt.Sprintf("a part of %d more values", len(s.cuts)-3))
			}
			return shown, strings.Join(s.cuts, ", and ")
		}
	}
}

type shortener struct{ cuts []string }

func (s *shortener) note(path string, shown, all int, unit string) {
	s.cuts = append(s.cuts, strings.TrimSuffix(fmt.Sprintf("the first %d of %d %s of %s", shown, all, unit, Shorten(path, 200)), " of "))
}

// shorten returns at most room bytes of a value, or the least that keeps its type.
func (s *shortener) shorten(value []byte, room int, path string, depth int) string {
	const deepest = 12 // each level reads its value again
	var names, parts [][]byte
	switch {
	case len(value) <= room || !strings.ContainsRune(`"[{`, rune(value[0])):
		return string(value)
	case value[0] == '"':
		whole := mcpwire.Text(value)
		head := Head(whole, room)
		for len(head) > 0 && len(mcpwire.JSON(head+"…")) > room {
			head = Head(head, utf8.RuneCountInString(head)*min(room*19/20, len(mcpwire.JSON(head)))/(len(mcpwire.JSON(head))+1))
		}
		s.note(path, utf8.RuneCountInString(head), utf8.RuneCountInString(whole), "characters")
		return string(mcpwire.JSON(head + "…"))
	case value[0] == '[':
		_, _ = mcpwire.Walk(value, func(r *mcpwire.Reader) { r.Items(func() { parts = append(parts, r.Value()) }) }) // it has been masked, so it is JSON
	default:
		_, _ = mcpwire.Walk(value, func(r *mcpwire.Reader) {
			r.Pairs(func() { names, parts = append(names, r.Value()), append(parts, r.Value()) })
		})
	}
	share := fairShare(names, parts, room)
	var shown []string
	room -= len("[]")
	for i, part := range parts {
		label, inner := "", fmt.Sprintf("%s[%d]", path, i)
		if names != nil {
			label, inner = string(names[i])+":", strings.TrimPrefix(path+"."+mcpwire.Text(names[i]), ".")
		}
		// An item of a list or a map is whole or missing, unless it is the first. The members of a record all stay.
		own := min(room-len(label), cmp.Or(share, room))
		if len(part) > own && (share == 0 && i > 0 || own < leastShare/4 || depth == deepest) {
			s.note(path, i, len(parts), map[bool]string{true: "items", false: "members"}[names == nil])
			break
		}
		shown = append(shown, label+s.shorten(part, own, inner, depth+1))
		room -= len(shown[i]) + len(",")
	}
	return string(value[:1]) + strings.Join(shown, ",") + string(value[len(value)-1:])
}

const leastShare = 400

// fairShare returns how many bytes each member of an object may take for all to fit, where short ones leave their rest
// to the others. It returns 0 for a list, and for an object with so many long members that it is rather a map.
func fairShare(names, parts [][]byte, room int) int {
	sizes := make([]int, len(names))
	for i := range names {
		sizes[i], room = len(parts[i]), room-len(names[i])-len(":,")
	}
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := (room - len("{}")) / (len(sizes) - i); size > share {
			if share < leastShare || len(sizes)-i > 12 {
				break
			}
			return share
		}
		room -= size
	}
	return 0
}
