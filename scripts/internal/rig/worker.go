package rig

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// WorkerProgram is the worker's binary, which speaks stdio.
func (r *Rig) WorkerProgram() string { return filepath.Join(r.Dir, "worker") }

// WorkerPlugin returns the folder from which the worker can be added as a plugin.
func WorkerPlugin(ctx context.Context) (string, error) {
	dir, err := output(exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", workerPackage))
	return string(bytes.TrimSpace(dir)), err
}

// Server is the worker as a process of its own that serves HTTP on loopback.
type Server struct {
	// URL has no path.
	URL string

	args []string
	// The socket outlives the process, so that nothing else can take its port.
	socket  *os.File
	process *exec.Cmd
}

// Serve starts the worker with the given flags.
func (r *Rig) Serve(flags ...string) (*Server, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	s := &Server{URL: "http://" + listener.Addr().String(), args: append([]string{r.WorkerProgram(), "-http"}, flags...)}
	if s.socket, err = listener.File(); err != nil {
		return nil, err
	}
	r.closers = append(r.closers, func() error {
		s.kill()
		return s.socket.Close()
	})
	return s, s.Restart()
}

// Restart kills the process, and starts another.
func (s *Server) Restart() error {
	s.kill()
	s.process = exec.Command(s.args[0], s.args[1:]...)
	s.process.ExtraFiles, s.process.Stderr = []*os.File{s.socket}, os.Stderr
	if _, err := s.process.StdinPipe(); err != nil { // so that it ends with us
		return err
	}
	return s.process.Start()
}

func (s *Server) kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
}
