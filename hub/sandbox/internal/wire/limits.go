package wire

// The limits of one script. The child enforces them with messages that teach;
// the hub stops a child that does not.
const (
	MaxScriptBytes  = 1 << 20
	MaxMemoryBytes  = 768 << 20
	MaxCalls        = 20_000
	MaxInFlight     = 128      // further calls wait in the child
	MaxValueBytes   = 64 << 20 // a result, the returned value, or all arguments in flight
	MaxNesting      = 1000
	MaxCallDepth    = 100_000
	MaxConsoleBytes = 4 << 20
	MaxMasks        = 100
	MaxMaskBytes    = 16 << 10

	// EntryOverhead is charged for each entry of output, so that empty ones count.
	EntryOverhead = 16
)
