package wire

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"speedwave/hub/internal/fault"
	"speedwave/hub/mcpwire"
)

// Setting is the body of a Surface.
type Setting struct {
	Objects  []Object
	TimeZone string
}

// Meanings is the body of Literals.
type Meanings struct {
	Texts, Numbers map[string]string
	// Args is the JSON of the global args.
	Args json.RawMessage `json:",omitempty"`
}

const (
	// NotSent is the result of a call that a dry run has not sent.
	NotSent = "(not sent in a dry run)"
	// ResultType follows a tool's name in a message, for the hub to say there what the tool returns.
	ResultType = " returns a value of its type"
)

// Object is a global of a script whose methods are calls to the hub.
type Object struct {
	Name    string
	Methods []string
	Aliases []string
	Reads   map[string]bool
	Open    bool
}

// Media is an image or audio block of MCP.
type Media struct {
	Type     string `json:"type"`
	MIMEType string `json:"mimeType"`
	Data     string `json:"data"`
}

// Valid reports whether a client could show m.
func (m Media) Valid() bool {
	if m.Type != "image" && m.Type != "audio" || !strings.HasPrefix(strings.ToLower(m.MIMEType), m.Type+"/") {
		return false
	}
	size, err := io.Copy(io.Discard, base64.NewDecoder(base64.StdEncoding, strings.NewReader(m.Data)))
	return err == nil && size > 0
}

// CallHead returns the start of a Call's body: both names, each after its
// length. The arguments follow as JSON.
func CallHead(object, method string) []byte {
	head := make([]byte, 0, 64+len(object)+len(method)) // with room for small arguments
	for _, name := range [...]string{object, method} {
		head = append(binary.AppendUvarint(head, uint64(len(name))), name...)
	}
	return head
}

// ParseCall splits the body of a Call.
func ParseCall(body []byte) (object, method string, args []byte, err error) {
	var names [2]string
	for i := range names {
		size, n := binary.Uvarint(body)
		if n <= 0 || size > uint64(len(body)-n) {
			return "", "", nil, fmt.Errorf("%w: malformed call", ErrProtocol)
		}
		names[i], body = string(body[n:n+int(size)]), body[n+int(size):]
	}
	return names[0], names[1], body, nil
}

// FailureBody returns the body of a Failure.
func FailureBody(failure *fault.Error) []byte {
	// No reader sees this much of a message, and the frame has to fit.
	const longest = 1 << 20
	sent := *failure
	sent.Message = sent.Message[:min(len(sent.Message), longest)]
	return mcpwire.JSON(sent)
}

// ParseFailure reads the body of a Failure.
func ParseFailure(body []byte) (*fault.Error, error) {
	var failure fault.Error
	if json.Unmarshal(body, &failure) == nil {
		switch failure.Code {
		case fault.Timeout, fault.WorkerUnavailable, fault.Busy, fault.ToolError, fault.SyntaxError, fault.BlockedAPI,
			fault.UnknownMethod, fault.InvalidArguments, fault.Denied, fault.LimitExceeded, fault.ScriptError:
			return &failure, nil
		}
	}
	return nil, fmt.Errorf("%w: malformed failure", ErrProtocol)
}
