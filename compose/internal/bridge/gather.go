package bridge

import (
	"net"
	"runtime"
	"sync"
)

// maxGathered is how many bytes may wait before a Write does.
const maxGathered = 64 << 10

// A gathering connection joins the writes that come together. yamux makes two for each frame, and on the way between
// the gate and the bridge each costs several system calls. A failure closes it, which ends the session.
type gathering struct {
	net.Conn

	mu      sync.Mutex
	room    *sync.Cond
	waiting []byte
	sending bool
	err     error
}

func gather(conn net.Conn) net.Conn {
	g := &gathering{Conn: conn}
	g.room = sync.NewCond(&g.mu)
	return g
}

func (g *gathering) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.waiting) >= maxGathered && g.err == nil {
		g.room.Wait()
	}
	if g.err != nil {
		return 0, g.err
	}
	if g.waiting = append(g.waiting, p...); !g.sending {
		g.sending = true
		go g.send()
	}
	return len(p), nil
}

func (g *gathering) send() {
	var out []byte
	for more := true; more; {
		runtime.Gosched() // the other streams that are ready add their frames
		g.mu.Lock()
		out, g.waiting = g.waiting, out[:0]
		g.mu.Unlock()
		_, err := g.Conn.Write(out)
		if err != nil {
			g.Close()
		}
		g.mu.Lock()
		more = err == nil && len(g.waiting) > 0
		g.sending, g.err = more, err
		g.room.Broadcast()
		g.mu.Unlock()
	}
}
