package kit_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"speedwave/workers/kit"
)

func TestAListIsWholeOrAsAskedOrAnError(t *testing.T) {
	for _, length := range []int{0, 1, 99, 100, 101, 1000, 1001, 1250} {
		all := make([]int, length)
		for i := range all {
			all[i] = i
		}
		for _, offset := range []int{0, 1, 95, 100, 250, 2000} {
			for _, limit := range []int{0, 1, 5, 100, 150, 5000} {
				paging := kit.Paging{Limit: limit, Offset: offset}
				want := all[min(offset, length):]
				if limit > 0 {
					want = want[:min(limit, len(want))]
				}
				verify := func(source, total string, got []int, err error) {
					if limit == 0 && len(want) > kit.DefaultCap {
						if err == nil || !strings.Contains(err.Error(), total) {
							t.Errorf("%s of %d, %+v: got %v, want an error with %q", source, length, paging, err, total)
						}
					} else if err != nil || !slices.Equal(got, want) {
						t.Errorf("%s of %d, %+v: got %d items, %v; want %d", source, length, paging, len(got), err, len(want))
					}
				}
				got, err := kit.Collect(t.Context(), paging, pagesOf(all, length))
				verify("pages with a total", fmt.Sprint(length), got, err)
				got, err = kit.Collect(t.Context(), paging, pagesOf(all, 0))
				verify("pages without a total", "more than", got, err)
				got, err = kit.Cut(paging, all)
				verify("one piece", fmt.Sprint(length), got, err)
			}
		}
	}
}

func pagesOf(all []int, total int) func(context.Context, int, int) (kit.Page[int], error) {
	return func(_ context.Context, page, size int) (kit.Page[int], error) {
		if size > 100 {
			return kit.Page[int]{}, fmt.Errorf("asked for %d at once", size)
		}
		return kit.Page[int]{Items: all[min((page-1)*size, len(all)):min(page*size, len(all))], Total: total, More: page*size < len(all)}, nil
	}
}

func TestEmptyPagesAreSkippedButNotForEver(t *testing.T) {
	for _, paging := range []kit.Paging{{}, {Limit: 1}, {Limit: 1 << 30}} {
		got, err := kit.Collect(t.Context(), paging, func(_ context.Context, page, _ int) (kit.Page[int], error) {
			if page < 3 {
				return kit.Page[int]{More: true}, nil
			}
			return kit.Page[int]{Items: []int{7}}, nil
		})
		if err != nil || !slices.Equal(got, []int{7}) {
			t.Errorf("%+v: got %v, %v", paging, got, err)
		}
		requests := 0
		_, err = kit.Collect(t.Context(), paging, func(context.Context, int, int) (kit.Page[int], error) {
			requests++
			return kit.Page[int]{More: requests < 1000}, nil
		})
		if err == nil || requests > 20 {
			t.Errorf("%+v: got %v after %d requests", paging, err, requests)
		}
	}
}
