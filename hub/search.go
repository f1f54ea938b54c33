package hub

import (
	"context"
	"encoding/json"
	"slices"

	"speedwave/audit"
	"speedwave/hub/control"
	"speedwave/hub/internal/endpoint"
	"speedwave/hub/internal/fault"
	"speedwave/hub/pii"
	"speedwave/hub/search"
)

// search answers search_tools. Descriptions and schemas are a worker's words,
// and may list its users or customers, so they are masked like any result.
func (h *Hub) search(ctx context.Context, arguments json.RawMessage) control.Result {
	var input struct {
		search.Query
		Limit json.Number `json:"limit"` // a Number may be in quotes, as models often send it
	}
	if err := json.Unmarshal(arguments, &input); err != nil {
		return refusal(fault.New(fault.InvalidArguments,
			"search_tools takes {query: string, service?: string, limit?: number, include_deferred?: boolean, detail_level?: string}."))
	}
	limit, _ := input.Limit.Float64() // zero if absent, which means the default
	input.Query.Limit = int(max(-1, min(limit, search.MaxResult)))

	v := h.current()
	if slices.ContainsFunc(v.snapshot.Services, connecting) {
		v = h.awaitContact(ctx, v.snapshot.Services...)
	}
	var tally pii.Tally
	found, err := v.index().Search(input.Query)
	if err == nil {
		found, err = v.pii.MaskJSON(found, &tally)
	}
	if err != nil {
		return refusal(fault.New(fault.InvalidArguments, "%s", v.pii.MaskText(err.Error(), nil)))
	}
	if counters := appendCounters(nil, "", audit.ToolResult, &tally); counters != nil {
		if err := h.counters.Append(counters...); err != nil {
			return refusal(h.unrecorded("The matches are held back", err))
		}
	}
	result := control.Result{Content: []control.Block{endpoint.Text(string(found))}}
	if _, err := h.recordContent("", result, v.pii.AuditContent); err != nil {
		return refusal(err)
	}
	return result
}
