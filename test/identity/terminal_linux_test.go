package identity

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/chit/chit/test/kit"
)

// converse runs cmd at a pseudo-terminal, waits for each prompt and types its
// answer. It gives all that the terminal showed.
func converse(t *testing.T, cmd *exec.Cmd, promptsAndAnswers ...string) (screen string, err error) {
	t.Helper()
	terminal, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	if cmd.Stdout, cmd.Stderr = tty, tty; cmd.Stdin == nil {
		cmd.Stdin = tty
	}
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	tty.Close()
	defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	var shown []byte
	for buffer, seen := make([]byte, 4096), 0; ; {
		n, err := terminal.Read(buffer)
		if shown = append(shown, buffer[:n]...); err != nil {
			break
		}
		if len(promptsAndAnswers) > 0 && bytes.Contains(shown[seen:], []byte(promptsAndAnswers[0])) {
			if !strings.Contains(promptsAndAnswers[0], "[y/N]") {
				for deadline := time.Now().Add(5 * time.Second); echoes(terminal) && time.Now().Before(deadline); {
					time.Sleep(time.Millisecond)
				}
			}
			_, _ = terminal.WriteString(promptsAndAnswers[1])
			promptsAndAnswers, seen = promptsAndAnswers[2:], len(shown)
		}
	}
	err = cmd.Wait()
	if len(promptsAndAnswers) > 0 || !echoes(terminal) {
		t.Errorf("it did not ask %q, or left the echo off: %s", promptsAndAnswers, shown)
	}
	return string(shown), err
}

func echoes(terminal *os.File) bool {
	state, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	return err == nil && state.Lflag&unix.ECHO != 0
}

func TestThePassphraseIsTypedUnseen(t *testing.T) {
	d := blankDevice(t)
	initialise := func() *exec.Cmd { return kit.Command(t, "init", "--home", d.home) }
	if screen, err := converse(t, initialise(), "passphrase: ", "one\n", "again: ", "two\n"); err == nil || !strings.Contains(screen, "differ") {
		t.Errorf("two passphrases that differ: %v: %s", err, screen)
	}
	if screen, err := converse(t, initialise(), "passphrase: ", "\x03"); err == nil || !strings.Contains(screen, "interrupted") {
		t.Errorf("Ctrl-C: %v: %s", err, screen)
	}
	if _, err := os.Stat(d.home); err == nil {
		t.Error("an init that failed left a home")
	}
	if screen, err := converse(t, initialise(), "passphrase: ", passphrase+"\n", "again: ", passphrase+"\n"); err != nil || strings.Contains(screen, passphrase) {
		t.Fatalf("%v: %s", err, screen)
	}
	d.receipt("owner") // the same passphrase, from a file with CRLF

	piped := kit.Command(t, "sign", "grant", "--home", d.home)
	piped.Stdin = strings.NewReader(`{"scope":"search"}`)
	if screen, err := converse(t, piped, "passphrase: ", passphrase+"\n"); err != nil || !strings.Contains(screen, `"signature"`) {
		t.Errorf("with data on stdin: %v: %s", err, screen)
	}
}

func TestTheGuardianSignsOnlyAfterAYes(t *testing.T) {
	d, guardian := newDevice(t), newDevice(t)
	d.ok("", "identity", "guardian", "appoint", guardian.shown("owner", "did"))
	request := save(t, d.ok("", "identity", "recover", "request"))
	for answer, signs := range map[string]bool{"\n": false, "n\n": false, "y\n": true} {
		screen, err := converse(t, kit.Command(t, guardian.args("identity", "guardian", "sign", request)...), "[y/N]", answer)
		if (err == nil) != signs || strings.Contains(screen, "guardian_signature") != signs {
			t.Errorf("after %q: %v: %s", answer, err, screen)
		}
	}
}

func TestTheVaultOpensWithAge(t *testing.T) {
	need(t, "age")
	d := newDevice(t)
	plain := filepath.Join(t.TempDir(), "plain")
	if screen, err := converse(t, exec.Command("age", "-d", "-o", plain, filepath.Join(d.home, "vault.age")), "passphrase", passphrase+"\n"); err != nil {
		t.Fatalf("%v: %s", err, screen)
	}
	text, err := os.ReadFile(plain)
	if want := `["` + strings.TrimSpace(d.ok("", "identity", "seed")) + `"]`; err != nil || string(parse(t, string(text)).Get("owner_seeds")) != want {
		t.Errorf("the vault does not hold the seed alone: %v", err)
	}
}
