package pii

import (
	"errors"
	"strings"
	"testing"
)

func TestTooManyValuesStopTheMaskingAtBothCheckpoints(t *testing.T) {
	defer func(limit int) { maxValues = limit }(maxValues)
	maxValues = 50
	e, many := newEngine(t, Rules{}), strings.Repeat("a1@b.co ", 51)
	for _, doc := range []string{
		`"` + many + `"`,
		"[" + strings.Repeat(`"a1@b.co",`, 51) + "1]",
		`{"password":"tr0ub4dor","log":"` + strings.Repeat("tr0ub4dor ", 51) + `"}`,
	} {
		if _, err := conversationOf(e).MaskJSON([]byte(doc)); !errors.Is(err, ErrTooMany) {
			t.Errorf("%.30s in a conversation: %v", doc, err)
		}
	}
	s := scriptOf(e)
	if _, err := s.EnterJSON([]byte(`"`+many+`"`), nil); !errors.Is(err, ErrTooMany) {
		t.Errorf("entering a script: %v", err)
	}
	if got := s.LeaveText(many, nil); !strings.Contains(got, "too many values") || strings.Contains(got, "@") {
		t.Errorf("leaving a script: %.80s", got)
	}
	if !HasToken(s.LeaveText("a1@b.co", nil)) || strings.Contains(e.MaskText(many, nil), "@") {
		t.Error("the limit reaches a later call, or the engine's own masking")
	}
}

func TestAKnownValueIsMaskedAsJSONEscapesIt(t *testing.T) {
	c := conversationOf(newEngine(t, Rules{}))
	for _, part := range []string{`{"password":"pa\"ss4471"}`, `"{\"answer\":\"pa\\\"ss4471\"}"`} {
		if got, err := c.MaskJSON([]byte(part)); err != nil || strings.Contains(string(got), "ss4471") {
			t.Errorf("%s gives %s (%v)", part, got, err)
		}
	}
}

func TestAResultsValuesAreAdmittedBeforeTheyAreKept(t *testing.T) {
	s, errFull, room := scriptOf(newEngine(t, Rules{})), errors.New("full"), 3*valueCost
	s.Admit = func(n int) error {
		if room -= n; room < 0 {
			return errFull
		}
		return nil
	}
	if _, err := s.EnterJSON([]byte(`["a1@b.co a2@b.co","no value"]`), nil); err != nil || room != valueCost {
		t.Errorf("two values leave %d bytes: %v", room, err)
	}
	before := s.Size()
	if _, err := s.EnterJSON([]byte(`"a3@b.co a4@b.co"`), nil); !errors.Is(err, errFull) || s.Size() != before {
		t.Errorf("without room the script grew by %d bytes: %v", s.Size()-before, err)
	}
}
