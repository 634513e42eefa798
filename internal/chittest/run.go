package chittest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

// Passphrase is the owner's in a home that [Init] or [Blank] gives.
const Passphrase = "a passphrase for tests"

// An Outcome is what a program printed, and its exit status.
type Outcome struct {
	Stdout, Stderr string
	Status         int
}

func (o Outcome) String() string {
	return fmt.Sprintf("exit %d\nstdout: %s\nstderr: %s", o.Status, o.Stdout, o.Stderr)
}

// Command prepares a run of the built chit, which is also first on that run's PATH.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	program := Program(t, "chit")
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "PATH="+pathWith(program))
	return cmd
}

// Run runs the built chit to its end.
func Run(t testing.TB, stdin string, args ...string) Outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := Command(t, args...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	status, err := exitStatus(cmd.Run())
	must.Do(t, err)
	return Outcome{stdout.String(), stderr.String(), status}
}

func exitStatus(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// Blank gives a home that does not exist yet, with a passphrase file beside it.
func Blank(t testing.TB) *Home {
	t.Helper()
	root := t.TempDir()
	h := At(t, filepath.Join(root, "home"))
	h.PassphraseFile = filepath.Join(root, "passphrase")
	must.Write(t, h.PassphraseFile, Passphrase+"\n")
	return h
}

// Init makes a home with `chit init`, and seals the policy unless that is empty.
// The owner's keys stay in the vault, so the owner acts through the commands.
func Init(t testing.TB, policy string) *Home {
	t.Helper()
	h := Blank(t)
	h.OK("", "init", "--no-keyring")
	if policy != "" {
		h.SealDraft(policy)
	}
	return h
}

// SealDraft writes the home's policy.yaml, and runs `chit policy seal`.
func (h *Home) SealDraft(policy string) {
	h.T.Helper()
	must.Write(h.T, h.Path(homedir.DraftFile), policy)
	h.OK("", "policy", "seal", "--yes")
}

// Args puts the flags that name the home and its passphrase file, if it has one, before args.
func (h *Home) Args(args ...string) []string {
	flags := []string{"--home", h.Dir}
	if h.PassphraseFile != "" {
		flags = append(flags, "--passphrase-file", h.PassphraseFile)
	}
	return append(flags, args...)
}

// Command prepares a run of chit on the home.
func (h *Home) Command(args ...string) *exec.Cmd {
	h.T.Helper()
	return Command(h.T, h.Args(args...)...)
}

// Run runs chit on the home.
func (h *Home) Run(stdin string, args ...string) Outcome {
	h.T.Helper()
	return Run(h.T, stdin, h.Args(args...)...)
}

// Exits runs chit on the home, and ends the test unless it exits with the status.
func (h *Home) Exits(status int, stdin string, args ...string) Outcome {
	h.T.Helper()
	out := h.Run(stdin, args...)
	if out.Status != status {
		h.T.Fatalf("chit %q: want exit %d, got %s", args, status, out)
	}
	return out
}

// OK requires success, and gives stdout.
func (h *Home) OK(stdin string, args ...string) string {
	h.T.Helper()
	return h.Exits(0, stdin, args...).Stdout
}

// Says requires an exit status and some text on stdout or stderr, and gives stdout.
func (h *Home) Says(status int, text string, args ...string) string {
	h.T.Helper()
	out := h.Exits(status, "", args...)
	if !strings.Contains(out.Stdout+out.Stderr, text) {
		h.T.Fatalf("chit %q: want %q, got %s", args, text, out)
	}
	return out.Stdout
}

// SocketDir makes a temporary folder for sockets, whose paths cannot be as long as a test's own folder may be.
func SocketDir(t testing.TB) string {
	t.Helper()
	folder, err := os.MkdirTemp("", "chit")
	must.Do(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	folder, err = filepath.EvalSymlinks(folder)
	must.Do(t, err)
	return folder
}

// A Daemon is a running `chit daemon`, which is killed when the test ends.
type Daemon struct {
	*exec.Cmd
	Addr, Monitor string
	Log           bytes.Buffer // its stderr; read it only once it has ended
}

// StartDaemon serves the home on a new socket.
func (h *Home) StartDaemon(flags ...string) *Daemon {
	h.T.Helper()
	args := []string{"daemon", "--json", "--home", h.Dir, "--listen", filepath.Join(SocketDir(h.T), "socket")}
	return StartDaemon(h.T, Command(h.T, append(args, flags...)...))
}

// StartDaemon starts a command that runs `chit daemon --json`, and waits until it listens.
func StartDaemon(t testing.TB, cmd *exec.Cmd) *Daemon {
	t.Helper()
	d := &Daemon{Cmd: cmd}
	cmd.Stderr = &d.Log
	stdout, err := cmd.StdoutPipe()
	must.Do(t, err)
	must.Do(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	line, _ := bufio.NewReader(stdout).ReadBytes('\n') // a short line is not JSON
	var ready map[string]string
	if err := json.Unmarshal(line, &ready); err != nil {
		t.Fatalf("the daemon did not start: %v\n%s", cmd.Wait(), &d.Log)
	}
	d.Addr, d.Monitor = ready["listen"], ready["monitor"]
	return d
}

// TokenFile issues a daemon token for a sender, and gives the path of its file.
func (h *Home) TokenFile(sender string, flags ...string) string {
	h.T.Helper()
	path := filepath.Join(h.T.TempDir(), "token")
	h.OK("", append([]string{"daemon", "token", sender, "-o", path}, flags...)...)
	return path
}
