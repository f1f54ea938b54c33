package hub

// BreakAuditLog makes every later write to the log of calls fail.
func (h *Hub) BreakAuditLog() error { return h.calls.Close() }
