package proxy

import (
	"strings"
	"testing"
)

func TestOnlyWhatIsNewInARequestIsRecorded(t *testing.T) {
	var recorded recordedParts
	send := func(messages string) string {
		content, sums := recorded.fresh([]byte(`{"system":"be brief","messages":[` + messages + `]}`))
		recorded.add(sums)
		return strings.Join(strings.Fields(string(content)), " ")
	}
	const first, second = `{"text":"one\n\u017c"}`, `{"text":"yes"}`
	for _, c := range [][2]string{
		{`{"text":"one\n\u017c","cache_control":{"type":"ephemeral"}}`, "be brief text: one ż"},
		{first + "," + second, "text: yes"},
		{first + "," + second, "text: yes"},
		{first + "," + second + "," + second + `,{"data":"` + strings.Repeat("A", 200) + `"}`, "text: yes data: (202 bytes of encoded data)"},
		{`{"text":"another"},` + second + `,{"n":1}`, "text: another text: yes n: 1"},
	} {
		if got := send(c[0]); got != c[1] {
			t.Errorf("after %s: got %q, want %q", c[0], got, c[1])
		}
	}
}
