package hub

import (
	"context"
	"errors"
	"testing"

	"speedwave/hub/budget"
)

func TestMaskingHoldsRoomUntilOnlyWhatIsNotedRemains(t *testing.T) {
	const megabyte = 1 << 20
	all := budget.New(10 * megabyte)
	inLane, script := all.Open(), &scriptMemory{Share: all.Open()}
	now, cancel := context.WithCancel(t.Context())
	cancel() // so nothing waits
	fits := func(megabytes int) bool {
		other := all.Open()
		defer other.Close()
		return other.Grow(now, megabytes*megabyte) == nil
	}
	if err := errors.Join(inLane.Grow(now, 11*megabyte), script.admitValues(now, 8*megabyte)); err != nil {
		t.Fatal(err)
	}
	if fits(3) || script.admitValues(now, 3*megabyte) == nil {
		t.Error("the values that are being masked are not counted")
	}
	if err := script.keep(now, 2*megabyte); err != nil || !fits(8) || fits(9) {
		t.Errorf("the share is not what was noted: %v", err)
	}
}
