// Package fault is the vocabulary of failures that a script can catch and a
// model can act on. Every stage of a call reports in these terms.
package fault

import "fmt"

// Code names a kind of failure.
type Code string

// The codes are part of the contract of execute_code.
const (
	Timeout           Code = "TIMEOUT"
	WorkerUnavailable Code = "WORKER_UNAVAILABLE"
	Busy              Code = "BUSY"
	ToolError         Code = "TOOL_ERROR"
	SyntaxError       Code = "SYNTAX_ERROR"
	BlockedAPI        Code = "BLOCKED_API"
	UnknownMethod     Code = "UNKNOWN_METHOD"
	InvalidArguments  Code = "INVALID_ARGUMENTS"
	Denied            Code = "DENIED"
	LimitExceeded     Code = "LIMIT_EXCEEDED"
	ScriptError       Code = "SCRIPT_ERROR"
)

// Error is a failure as the model sees it.
type Error struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	// Suggestion is the name that the script probably meant.
	Suggestion string `json:"suggestion,omitempty"`
	// Methods are those of the object on which a method was not found.
	Methods []string `json:"methods,omitempty"`
	// Signature is that of the tool which refused its arguments.
	Signature string `json:"signature,omitempty"`
}

// New returns an error that is retryable if its code always is.
func New(code Code, format string, args ...any) *Error {
	return &Error{
		Code:      code,
		Message:   fmt.Sprintf(format, args...),
		Retryable: code == Timeout || code == WorkerUnavailable || code == Busy,
	}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }
