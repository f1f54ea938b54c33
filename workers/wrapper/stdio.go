package wrapper

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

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
	// session, clientID and progressToken are what the client knows it by.
	session                 string
	clientID, progressToken json.RawMessage
	cancel                  context.CancelFunc
	// listens marks a wait for notifications: GET, or subscriptions/listen in newer revisions.
	listens bool

	answer  chan mcpwire.Message
	updates chan mcpwire.Message
}

func newStdioServer(c *child) *stdioServer {
	s := &stdioServer{child: c, lines: make(chan []byte), calls: map[string]*call{}}
	c.watch(s.read)
	go s.write()
	return s
}

func (s *stdioServer) start(ctx context.Context) error {
	answer, err := s.request(ctx, "", mcpwire.Message{Method: "initialize", Params: json.RawMessage(initializeParams)}, nil)
	switch {
	case ctx.Err() != nil:
		return s.silence()
	case err != nil:
		<-s.gone
		return s.exit
	case answer.Refused():
		return nil
	}
	s.greeting = answer.Result
	s.send(ctx, mcpwire.Message{Method: "notifications/initialized"})
	return nil
}

func (s *stdioServer) silence() error {
	return errors.New("it does not answer on standard output (one that serves HTTP needs --port)")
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

// request sends m and waits for the answer, passing on progress meanwhile.
func (s *stdioServer) request(ctx context.Context, session string, m mcpwire.Message, progress func(mcpwire.Message)) (mcpwire.Message, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := &call{session: session, clientID: m.ID, cancel: cancel, answer: make(chan mcpwire.Message, 1), updates: make(chan mcpwire.Message, 16)}
	c.listens = m.Method == "subscriptions/listen"
	defer s.register(c)()

	m.ID = c.id
	if bytes.Contains(m.Params, []byte(`"progressToken"`)) {
		m.Params, c.progressToken = exchange(m.Params, c.id, "_meta", "progressToken")
	}
	if !s.send(ctx, m) {
		return mcpwire.Message{}, &mcpwire.Failure{Reason: "the server is not taking calls; it is being restarted"}
	}
	for {
		select {
		case update := <-c.updates:
			c.report(update, progress)
		case answer := <-c.answer:
			for len(c.updates) > 0 {
				c.report(<-c.updates, progress)
			}
			return answer, nil
		case <-s.gone:
			if len(c.answer) == 0 {
				return mcpwire.Message{}, &mcpwire.Failure{Sent: true, Reason: "the server stopped during the call: " + s.withOutput(s.exit).Error()}
			}
		case <-ctx.Done():
			go s.sendSoon(mcpwire.Message{Method: "notifications/cancelled", Params: fmt.Appendf(nil, `{"requestId":%s}`, c.id)})
			return mcpwire.Message{}, &mcpwire.Failure{Sent: true, Reason: "the call was cancelled"}
		}
	}
}

func (c *call) report(update mcpwire.Message, progress func(mcpwire.Message)) {
	if c.listens {
		progress(update)
	} else if c.progressToken != nil {
		update.Params, _ = exchange(update.Params, c.progressToken, "progressToken")
		progress(update)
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
	case <-s.exited:
	case <-ctx.Done():
	}
	return false
}

// sendSoon sends what nobody waits for, unless the child has stopped reading.
func (s *stdioServer) sendSoon(m mcpwire.Message) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	s.send(ctx, m)
}

func (s *stdioServer) write() {
	for {
		select {
		case line := <-s.lines:
			if _, err := s.stdin.Write(line); err != nil {
				s.stop()
				return
			}
		case <-s.exited:
			return
		}
	}
}

func (s *stdioServer) read() {
	eachLine(s.stdout, forward.MaxMessage, s.receive, func(head, tail []byte) {
		if !s.deliver(guessID(head, tail), mcpwire.Refusal(nil, mcpwire.CodeInternal, forward.TooLarge)) {
			s.noteTooLong()
		}
	})
	// A child that has closed its output can never answer again.
	go s.stop()
}

func (s *stdioServer) receive(line []byte) {
	// A banner without a line end shares its line with the first message.
	start := max(bytes.IndexByte(line, '{'), 0)
	banner, text := line[:start], line[start:]
	m, err := mcpwire.Decode(text)
	if err != nil || !m.IsRPC {
		id := guessID(text[:min(len(text), edge)], text[max(len(text)-edge, 0):])
		if err == nil || !s.deliver(id, mcpwire.Refusal(nil, mcpwire.CodeInternal, "the server's answer is not valid JSON: "+err.Error())) {
			s.note(line)
		}
		return
	}
	if len(banner) > 0 {
		s.note(banner)
	}
	switch {
	case m.Method == "":
		s.deliver(string(bytes.Trim(m.ID, `"`)), m)
	case m.ID != nil && m.Method == "roots/list": // some servers ask although no roots were declared
		go s.sendSoon(mcpwire.Message{ID: m.ID, Result: json.RawMessage(`{"roots":[]}`)})
	case m.ID != nil:
		go s.sendSoon(mcpwire.AnswerServer(m))
	default:
		s.notice(m)
	}
}

func (s *stdioServer) deliver(id string, answer mcpwire.Message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.calls[id]
	if c != nil {
		offer(c.answer, answer)
	}
	return c != nil
}

func (s *stdioServer) notice(m mcpwire.Message) {
	var params struct {
		ProgressToken json.RawMessage `json:"progressToken"`
	}
	_ = json.Unmarshal(m.Params, &params) // they are optional
	s.mu.Lock()
	defer s.mu.Unlock()
	switch m.Method {
	case "notifications/message":
		s.log.Info().Str("from", "server").Msg(plain(string(s.scrubber.JSON(m.Params))))
	case "notifications/progress":
		if c := s.calls[string(bytes.Trim(params.ProgressToken, `"`))]; c != nil {
			offer(c.updates, m)
		}
	case "notifications/tools/list_changed":
		for _, c := range s.calls {
			if c.listens {
				offer(c.updates, m)
			}
		}
	}
}

// offer never blocks, as one slow client must not hold up every other's
// answers. Only progress and repeated notices of a change are ever dropped.
func offer(to chan<- mcpwire.Message, m mcpwire.Message) {
	select {
	case to <- m:
	default:
	}
}
