package gitlab

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

// Whatever a runner wrote, the log is plain text, and a shorter one is the end of the whole and says so.
func FuzzJobLog(f *testing.F) {
	f.Add("one\r\n\n\x1b[32mtwo\x1b[0m\n10%\r100%\n\x1b]8;;x\x07three\n\n", uint8(1))
	f.Add("2027-03-01T09:00:00.1Z 01O section_start:1:a\r\x1b[0Kan\n2027-03-01T09:00:00.2Z 01O+na\n", uint8(0))
	f.Fuzz(func(t *testing.T, written string, n uint8) {
		var end tail
		for piece := range slices.Chunk([]byte(written), 7) {
			_, _ = end.Write(piece)
		}
		limit := int(n) + 1
		whole, part := end.log(len(written)+1), end.log(limit)
		if strings.ContainsFunc(whole.Log, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("a control character is left in %q", whole.Log)
		}
		if whole.Log != "" && whole.Lines != strings.Count(whole.Log, "\n")+1 {
			t.Errorf("%q is counted as %d lines", whole.Log, whole.Lines)
		}
		if !strings.HasSuffix("\n"+whole.Log, "\n"+part.Log) || part.Lines != min(limit, whole.Lines) ||
			part.Truncated != (whole.Truncated || whole.Lines > limit) {
			t.Errorf("the last %d lines of %+v are %+v", limit, whole, part)
		}
	})
}
