package route

import (
	"io"
	"math"
	"time"

	"github.com/hashicorp/yamux"
)

// abandonAfter ends a connection that a program inside has closed. Its server might else wait to write for ever.
var abandonAfter = 5 * time.Minute

// OverPipes carries many connections, opened by either end, over a container's standard streams. An open one has no time
// limit, as the pipes themselves tell when the other end is gone, and a machine that slept has lost nothing.
func OverPipes(in io.Reader, out io.WriteCloser, inside bool) *yamux.Session {
	config, open := yamux.DefaultConfig(), yamux.Server
	config.LogOutput, config.EnableKeepAlive, config.ConnectionWriteTimeout = io.Discard, false, math.MaxInt64
	config.StreamOpenTimeout, config.StreamCloseTimeout = 0, 0
	if inside {
		open, config.StreamCloseTimeout = yamux.Client, abandonAfter
	}
	session, _ := open(struct { // fails only for a config that is not valid
		io.Reader
		io.WriteCloser
	}{in, out}, config)
	return session
}
