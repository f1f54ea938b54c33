package mcpwire

// ToolType says what a tool may do to its service's data. Policy, search and the audit log go by it.
type ToolType string

// The types, as users and models see them.
const (
	Read   ToolType = "READ"
	Write  ToolType = "WRITE"
	Delete ToolType = "DELETE"
)
