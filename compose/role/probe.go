package role

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"speedwave/compose/internal/route"
	"speedwave/compose/runtime"
	"speedwave/hub/mcpwire"
)

// probe tells, from inside a container, which targets answer an HTTP request.
// A target is ADDRESS, or GATE>ADDRESS to ask the gate for it.
func probe(ctx context.Context, w io.Writer, targets []string) error {
	knocks := make([]runtime.Knock, len(targets))
	var all sync.WaitGroup
	for i, target := range targets {
		all.Go(func() {
			knocks[i].Target = target
			if err := knock(ctx, target); err != nil {
				knocks[i].Blocked = err.Error()
			}
		})
	}
	all.Wait()
	_, err := w.Write(mcpwire.JSON(knocks))
	return err
}

func knock(ctx context.Context, target string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	dial := route.Direct
	if gate, address, through := strings.Cut(target, ">"); through {
		dial, target = route.Through(gate), address
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+target+"/healthz", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DialContext: dial}).RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
