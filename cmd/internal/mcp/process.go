package mcp

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/chit/chit/governance/redact"
)

// A process is a child that speaks MCP on its standard input and output.
type process struct {
	*outbox
	cmd        *exec.Cmd
	exited     chan struct{} // closed once the process has ended
	outputDone chan struct{} // closed once its last line has been handled
	err        error         // how it ended
}

func newProcess(command []string) *process {
	cmd := exec.Command(command[0], command[1:]...)
	startsFamily(cmd)
	return &process{outbox: newOutbox(), cmd: cmd, exited: make(chan struct{}), outputDone: make(chan struct{})}
}

// start redacts the server's stderr, and never repeats its arguments: they often hold tokens.
func (p *process) start(stderr io.Writer, handle func(line []byte)) error {
	// Our own pipe, since Wait would close one of exec's with lines still in it.
	stdout, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer writeEnd.Close()
	diagnostics := redact.All.NewWriter(stderr)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = writeEnd, diagnostics, grace/4
	stdin, err := p.cmd.StdinPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return fmt.Errorf("cannot start the server: %w; give its program and each argument separately after --", err)
	}
	go p.writeQueue(stdin)
	go func() {
		defer close(p.outputDone)
		readLines(stdout, func(line []byte) { unbatch(line, handle) })
	}()
	go func() {
		_ = p.cmd.Wait() // ProcessState says how it ended
		if !p.cmd.ProcessState.Success() {
			p.err = fmt.Errorf("the server %s ended with %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState)
		}
		diagnostics.Close()
		close(p.exited)
		closedWithin(grace, p.outputDone) // a child of the server may hold the pipe open for ever
		stdout.Close()
	}()
	return nil
}

func (p *process) ended() <-chan struct{} { return p.outputDone }

func (p *process) writeQueue(stdin io.WriteCloser) {
	defer stdin.Close()
	for lines := p.take(); lines != nil; lines = p.take() {
		if _, err := stdin.Write(bytes.Join(append(lines, nil), []byte("\n"))); err != nil {
			_ = p.stop() // it can answer nothing more
			return
		}
	}
}

// stop ends the server as the protocol says: end of input, SIGTERM, SIGKILL. The
// signals go to all that it started too, since a launcher may not pass them on.
func (p *process) stop() (err error) {
	p.close()
	if closedWithin(grace, p.exited) {
		err = p.err
	}
	askFamilyToEnd(p.cmd.Process)
	for deadline := time.Now().Add(grace); familyLives(p.cmd.Process) && time.Now().Before(deadline); {
		time.Sleep(grace / 100)
	}
	killFamily(p.cmd.Process)
	closedWithin(grace, p.exited)
	return err
}
