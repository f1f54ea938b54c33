package wrapper

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"speedwave/hub/mcpwire"
	"speedwave/workers/internal/forward"
)

// No capability is declared: a server that is told of roots prefers them to
// the folders in its arguments, and nobody is there to sample or be asked.
const initializeParams = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"speedwave","version":"1"}}`

// stdioServer holds the one session that a stdio child has, and shares it
// among all requests by giving each an id of its own.
type stdioServer struct {
	*child
	// lines is unbuffered, so a request that was not taken from it was not sent.
	lines chan []byte
	// asides are what nobody waits for. They are dropped if the child has stopped reading.
	asides chan mcpwire.Message
	// greeting is the child's answer to initialize. It is nil for a child of a
	// revision without a handshake, which the hub then negotiates with itself.
	greeting json.RawMessage

	mu     sync.Mutex
	lastID int64
	calls  map[string]*call
}

// call is a request that awaits its answer, or notifications.
type call struct {
	id json.RawMessage
	// carrier ends once the answer has been passed on.
	carrier context.Context
	answer  chan mcpwire.Message
	// updates is set for a wait for notifications: GET, or subscriptions/listen in newer revisions.
	updates chan mcpwire.Message
}

func newStdioServer(c *child) *stdioServer {
	s := &stdioServer{child: c, lines: make(chan []byte), calls: map[string]*call{}}
	s.asides = make(chan mcpwire.Message, 1024)
	c.silence = errors.New("it does not answer on standard output (one that serves HTTP needs --port)")
	c.watch(s.read)
	go s.write()
	return s
}

func (s *stdioServer) start(ctx context.Context) error {
	answer, err := s.request(ctx, mcpwire.Message{Method: "initialize", Params: json.RawMessage(initializeParams)}, nil)
	switch {
	case ctx.Err() != nil:
		return s.silence
	case err != nil:
		<-s.gone
		return s.exit()
	case answer.Refused():
		return nil
	}
	s.greeting = answer.Result
	s.send(ctx, mcpwire.Message{Method: "notifications/initialized"})
	return nil
}

// register gives c an id, and passes it the child's messages until forget is called.
func (s *stdioServer) register(c *call) (forget func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	c.id = strconv.AppendInt(nil, s.lastID, 10)
	s.calls[string(c.id)] = c
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, string(c.id))
	}
}

// request sends m and waits for the answer. If m asks for notifications, they go to notify meanwhile. When ctx ends,
// the child is told to stop.
func (s *stdioServer) request(
	ctx context.Context, m mcpwire.Message, notify func(mcpwire.Message),
) (mcpwire.Message, error) {
	c := &call{carrier: ctx, answer: make(chan mcpwire.Message, 1)}
	if m.Method == "subscriptions/listen" {
		c.updates = make(chan mcpwire.Message, 1)
	}
	defer s.register(c)()

	m.ID = c.id
	if !s.send(ctx, m) {
		return mcpwire.Message{}, &mcpwire.Failure{Reason: "the server is not taking calls; it is being restarted"}
	}
	for {
		select {
		case update := <-c.updates:
			notify(update)
		case answer := <-c.answer:
			return answer, nil
		case <-s.gone:
			if len(c.answer) == 0 {
				return mcpwire.Message{}, &mcpwire.Failure{Sent: true, Reason: "the server stopped during the call: " + s.withOutput(s.exit()).Error()}
			}
		case <-ctx.Done():
			params := fmt.Appendf(nil, `{"requestId":%s}`, c.id)
			offer(s.asides, mcpwire.Message{Method: "notifications/cancelled", Params: params})
			return mcpwire.Message{}, &mcpwire.Failure{Sent: true, Reason: "the call was cancelled"}
		}
	}
}

// send reports whether m was handed to the child.
func (s *stdioServer) send(ctx context.Context, m mcpwire.Message) bool {
	if ctx.Err() != nil { // select would choose at random
		return false
	}
	select {
	case s.lines <- append(m.Encode(), '\n'):
		return true
	case <-s.alive.Done():
	case <-ctx.Done():
	}
	return false
}

func (s *stdioServer) write() {
	for {
		var line []byte
		select {
		case line = <-s.lines:
		case m := <-s.asides:
			line = append(m.Encode(), '\n')
		case <-s.alive.Done():
			return
		}
		if _, err := s.stdin.Write(line); err != nil {
			s.stop()
			return
		}
	}
}

func (s *stdioServer) read() {
	lines := bufio.NewReaderSize(s.stdout, maxLogLine)
	for err := error(nil); err == nil; {
		// While there is no room, the line stays with the child.
		share := forward.Answers.Open()
		var line mcpwire.Line
		line, err = mcpwire.ReadLine(lines, forward.MaxMessage, forward.Admit(context.Background(), share))
		if c := s.receive(line); c != nil {
			context.AfterFunc(c.carrier, share.Close)
		} else {
			share.Close()
		}
	}
	// A child that has closed its output can never answer again.
	go s.stop()
}

// receive returns the call that a line answers, if any.
func (s *stdioServer) receive(line mcpwire.Line) (answered *call) {
	// A banner without a line end shares its line with the first message.
	start := max(bytes.IndexByte(line.Text, '{'), 0)
	banner, text := line.Text[:start], line.Text[start:]
	m, err := mcpwire.Decode(text)
	if err != nil || line.Dropped != nil {
		m = mcpwire.Refusal(nil, mcpwire.CodeInternal, fmt.Sprint("the server's answer is not valid JSON: ", err))
		if line.Dropped != nil {
			m = forward.Lost(line.Dropped).Refusal()
		}
		if id, isRequest := mcpwire.Guess(text); !isRequest {
			answered = s.deliver(id, m)
		}
	}
	if !m.IsRPC {
		if answered == nil {
			s.note(line.Text)
		}
		return answered
	}
	if len(banner) > 0 {
		s.note(banner)
	}
	switch {
	case m.Method == "":
		return s.deliver(m.ID, m)
	case len(m.ID)+len(m.Method) > 1024, m.ID == nil && len(text) > maxLogLine: // no budget counts what is queued
		s.note(text)
	case m.ID != nil && m.Method == "roots/list": // some servers ask although no roots were declared
		offer(s.asides, mcpwire.Message{ID: m.ID, Result: json.RawMessage(`{"roots":[]}`)})
	case m.ID != nil:
		offer(s.asides, mcpwire.AnswerServer(m))
	default:
		s.notice(m)
	}
	return nil
}

func (s *stdioServer) deliver(id []byte, answer mcpwire.Message) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.calls[string(bytes.Trim(id, `"`))]
	if c == nil || c.answer == nil {
		return nil
	}
	offer(c.answer, answer)
	return c
}

func (s *stdioServer) notice(m mcpwire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch m.Method {
	case "notifications/message":
		s.log.Info().Str("from", "server").Msg(plain(string(s.scrubber.JSON(m.Params))))
	case "notifications/tools/list_changed":
		for _, c := range s.calls {
			offer(c.updates, m)
		}
	}
}

// offer never blocks, as one slow reader must not hold up every call's answer.
func offer(to chan<- mcpwire.Message, m mcpwire.Message) {
	select {
	case to <- m:
	default:
	}
}
