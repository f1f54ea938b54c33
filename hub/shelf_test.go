package hub

import (
	"bytes"
	"container/list"
	"testing"
	"testing/synctest"
	"time"

	"speedwave/hub/budget"
	"speedwave/hub/pii"
)

func TestKeptValuesGiveWayByAgeAndSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		if err := pii.CreateKeys(dir); err != nil {
			t.Fatal(err)
		}
		engine, err := pii.Load(dir, pii.Rules{})
		if err != nil {
			t.Fatal(err)
		}
		third := pii.NewScript(func() *pii.Engine { return engine }).Keep(bytes.Repeat([]byte("1"), keptBudget/3))
		s := shelf{memory: budget.New(keptBudget * 2), byID: map[string]*list.Element{}}
		has := func(id string) bool { _, found := s.get(id); return found }

		first, second := s.put(third), s.put(third)
		has(first)
		last := s.put(third)
		if has(second) || !has(first) || !has(last) {
			t.Error("the value that was used longest ago should have given way, and no other")
		}
		time.Sleep(keptFor - time.Second)
		has(last)
		time.Sleep(time.Minute)
		if has(first) || !has(last) || s.size != third.Size()+keptCost {
			t.Errorf("only the value that was used within the hour should be left; %d bytes are", s.size)
		}
	})
}
