package docs

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

const passphrase = "a passphrase for the examples"

// loop runs the commands that come on descriptor 3, and ends the output of each with its status between NULs.
const loop = `while IFS= read -r -d '' line <&3; do eval "$line" 3<&-; printf '\0%d\0' $?; done`

// A shell is bash at a terminal, in an empty home, with someone who answers its prompts.
type shell struct {
	t        *testing.T
	home     string
	commands io.Writer
	keyboard io.Writer
	screen   *bufio.Reader
}

func newShell(t *testing.T) *shell {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must.Do(t, err)
	folder := filepath.Join(home, "p")
	must.Do(t, os.Mkdir(folder, 0o700))
	must.Do(t, os.Symlink(vectors.Repo("spec"), filepath.Join(folder, "spec")))
	from, to, err := os.Pipe()
	must.Do(t, err)
	defer from.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	bash := exec.CommandContext(ctx, "bash", "-c", loop)
	bash.Dir, bash.ExtraFiles = folder, []*os.File{from}
	bash.Env = []string{"HOME=" + home, "PATH=" + chittest.Path(t)}
	// Bash leads a group of its own, which holds whatever an example left running.
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	terminal, err := pty.Start(bash)
	t.Cleanup(cancel)
	must.Do(t, err)
	t.Cleanup(func() {
		_ = bash.Wait() // the test's end has killed it
		terminal.Close()
		to.Close()
	})
	return &shell{t, home, to, terminal, bufio.NewReader(terminal)}
}

// run gives what a command left on the screen, and its exit status.
func (s *shell) run(command string) (output, status string) {
	s.t.Helper()
	if _, err := io.WriteString(s.commands, command+"\x00"); err != nil {
		s.t.Fatal(err)
	}
	output, status = s.watch(), s.watch()
	// An answer that is typed before the prompt has turned echoing off shows.
	output = strings.NewReplacer(passphrase+"\r\n", "", "\r\n", "\n", s.home, "~").Replace(output)
	return strings.TrimRight(regexp.MustCompile(`(?m)\r.*\x1b\[K| +$`).ReplaceAllString(output, ""), "\n"), status
}

// watch reads the screen up to a NUL, answering each prompt.
func (s *shell) watch() string {
	s.t.Helper()
	asksSecret, asksConsent := regexp.MustCompile(`^Enter .*: $`), regexp.MustCompile(`\[y/N\] $`)
	var seen []byte
	for start := 0; ; {
		c, err := s.screen.ReadByte()
		if err == nil && c == 0 {
			return string(seen)
		}
		seen = append(seen, c)
		switch {
		case err != nil:
		case c == '\n':
			start = len(seen)
		case asksSecret.Match(seen[start:]):
			_, err = io.WriteString(s.keyboard, passphrase+"\n")
		case asksConsent.Match(seen[start:]):
			_, err = io.WriteString(s.keyboard, "y\n")
		}
		if err != nil {
			s.t.Fatalf("%v, after:\n%s", err, seen)
		}
	}
}

func (s *shell) succeed(command string) {
	s.t.Helper()
	if output, status := s.run(command); status != "0" {
		s.t.Fatalf("$ %s\n%s\nexit %s", command, output, status)
	}
}
