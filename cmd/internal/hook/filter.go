package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

// A Filter screens and redacts what a command line prints, as it prints it. Some hosts show
// their model such output with no event: when the command fails, or they stop waiting for it.
type Filter struct {
	Home        homedir.Dir
	Line        string
	KeepSecrets bool
}

// Run gives the line to a shell with its flags, or else to Claude Code's, and gives its exit status.
func (f Filter) Run(shell []string, stdin io.Reader, out *os.File) (int, error) {
	if len(shell) == 0 {
		shell = []string{cmp.Or(os.Getenv("CLAUDE_CODE_SHELL"), os.Getenv("SHELL")), "-c"}
		if !isBashOrZsh(shell[0]) { // Claude Code writes for no other
			shell[0] = "bash"
		}
	}
	printed, pipe, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer printed.Close()
	cmd := exec.Command(shell[0], shell[1:]...)
	cmd.Args = append(cmd.Args, f.Line)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, pipe, pipe // the host joins the two anyway
	if err := errors.Join(cmd.Start(), pipe.Close()); err != nil {
		return 0, err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its status is read below
		_ = printed.SetReadDeadline(time.Now().Add(time.Second))
		close(ended)
	}()
	err = f.Copy(out, &drainingReader{pipe: printed})
	if errors.Is(err, os.ErrDeadlineExceeded) { // the line has left something in the background, which must still be able to print
		err = f.startCopy(out, printed)
	}
	if err != nil {
		return 0, err
	}
	<-ended
	return cmd.ProcessState.ExitCode() & 0xff, nil
}

// A drainingReader takes what a pipe still holds before it reports the pipe's deadline. Else a filter that was
// held up would leave the end of a line's own output to the next, and neither would know a secret that was cut in two.
type drainingReader struct {
	pipe *os.File
	rest *bytes.Reader // nil until the deadline
	end  error
}

func (r *drainingReader) Read(p []byte) (int, error) {
	if r.rest == nil {
		n, err := r.pipe.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		r.drain()
	}
	if r.rest.Len() == 0 {
		return 0, r.end
	}
	return r.rest.Read(p)
}

func (r *drainingReader) drain() {
	const largestPipe = 1 << 20
	_ = r.pipe.SetReadDeadline(time.Now().Add(100 * time.Millisecond)) // it took one before
	rest := make([]byte, largestPipe)
	n, err := io.ReadFull(r.pipe, rest)
	r.rest, r.end = bytes.NewReader(rest[:n]), cmp.Or(err, os.ErrDeadlineExceeded)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		r.end = io.EOF
	}
}

func isBashOrZsh(path string) bool {
	return filepath.Base(path) == "bash" || filepath.Base(path) == "zsh"
}

// startCopy leaves Copy to a process that outlives this one.
func (f Filter) startCopy(out, in *os.File) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	keep := fmt.Sprintf("--keep-secrets=%t", f.KeepSecrets)
	cmd := exec.Command(self, "hook", "shell", "--printed", "--home="+string(f.Home), keep, "--", f.Line)
	cmd.Stdin, cmd.Stdout = in, out
	return cmd.Start()
}

// Copy filters what the line has printed.
func (f Filter) Copy(out io.Writer, in io.Reader) error {
	site, err := f.site()
	if err != nil {
		return err
	}
	args := encode(members{"command": f.Line})
	if f.KeepSecrets {
		return site.ScreenStream("Bash", args, out, in)
	}
	redacted := redact.Credentials.NewWriter(out)
	err = site.ScreenStream("Bash", args, redacted, in)
	return cmp.Or(redacted.Close(), err)
}

// site opens no gate, which a host's sandbox would not allow. The policy goes unverified, since it only takes lines out.
func (f Filter) site() (*facts.Site, error) {
	dir, _ := os.Getwd() // without it, files are judged by name
	var sealed governance.SealedPolicy
	text, err := split.ReadFile(f.Home.Path(homedir.PolicyFile))
	if err != nil || json.Unmarshal(text, &sealed) != nil {
		return presetSite(dir)
	}
	return &facts.Site{Policy: governance.Draft(&sealed.Policy), Dir: dir, Home: string(f.Home)}, nil
}
