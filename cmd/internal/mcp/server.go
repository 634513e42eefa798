package mcp

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/chit/chit/governance/redact"
)

const (
	// grace is how long a server gets at each step of being stopped.
	grace = 2 * time.Second
	// maxQueued bounds the bytes that wait for a server which is not reading.
	maxQueued = 64 << 20
)

// A server is a child process that speaks MCP.
type server struct {
	cmd        *exec.Cmd
	exited     chan struct{} // closed once the process has ended
	outputDone chan struct{} // closed once its last line has been handled
	err        error         // how it ended

	mu      sync.Mutex
	changed *sync.Cond
	queue   []byte
	closing bool
}

func newServer(command []string) *server {
	s := &server{cmd: exec.Command(command[0], command[1:]...), exited: make(chan struct{}), outputDone: make(chan struct{})}
	s.changed = sync.NewCond(&s.mu)
	return s
}

// start runs the server and calls handle with each line that it writes. Its
// stderr is redacted, and its arguments are never repeated: they often hold tokens.
func (s *server) start(stderr io.Writer, handle func(line []byte)) error {
	// Our own pipe, since Wait would close one of exec's with lines still in it.
	stdout, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer writeEnd.Close()
	diagnostics := redact.All.NewWriter(stderr)
	s.cmd.Stdout, s.cmd.Stderr, s.cmd.WaitDelay = writeEnd, diagnostics, grace/4
	stdin, err := s.cmd.StdinPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return fmt.Errorf("cannot start the server: %w; give its program and each argument separately after --", err)
	}
	go s.writeQueue(stdin)
	go func() {
		defer close(s.outputDone)
		readLines(stdout, handle)
	}()
	go func() {
		_ = s.cmd.Wait() // ProcessState says how it ended
		if !s.cmd.ProcessState.Success() {
			s.err = fmt.Errorf("the server %s ended with %s", filepath.Base(s.cmd.Path), s.cmd.ProcessState)
		}
		diagnostics.Close()
		close(s.exited)
		closedWithin(grace, s.outputDone) // a child of the server may hold the pipe open for ever
		stdout.Close()
	}()
	return nil
}

// send queues a line without blocking, so that a stuck server cannot hide the client's leaving.
func (s *server) send(line []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing || len(s.queue) > maxQueued {
		return false
	}
	s.queue = append(append(s.queue, line...), '\n')
	s.changed.Signal()
	return true
}

func (s *server) writeQueue(stdin io.WriteCloser) {
	defer stdin.Close()
	for {
		s.mu.Lock()
		for len(s.queue) == 0 && !s.closing {
			s.changed.Wait()
		}
		lines := s.queue
		s.queue = nil
		s.mu.Unlock()
		if len(lines) == 0 {
			return
		}
		if _, err := stdin.Write(lines); err != nil {
			_ = s.stop() // it can answer nothing more
			return
		}
	}
}

// stop ends the server as the protocol says: end of input, SIGTERM, SIGKILL.
// It gives an error only if the server failed of its own accord.
func (s *server) stop() error {
	s.mu.Lock()
	s.closing = true
	s.changed.Signal()
	s.mu.Unlock()
	if closedWithin(grace, s.exited) {
		return s.err
	}
	err := s.cmd.Process.Signal(syscall.SIGTERM)
	if err != nil || !closedWithin(grace, s.exited) {
		_ = s.cmd.Process.Kill()
		closedWithin(grace, s.exited)
	}
	return nil
}

// closedWithin reports whether done was closed in time.
func closedWithin(limit time.Duration, done <-chan struct{}) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-timer.C:
		return false
	}
}
