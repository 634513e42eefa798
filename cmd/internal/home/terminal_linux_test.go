package home_test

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

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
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
	cmd.Stdout, cmd.Stderr = tty, tty
	if cmd.Stdin == nil {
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
		shown = append(shown, buffer[:n]...)
		if err != nil {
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
	initialise := func() *exec.Cmd { return chittest.Command(t, "init", "--home", d.Dir) }
	screen, err := converse(t, initialise(), "passphrase: ", "one\n", "again: ", "two\n")
	if err == nil || !strings.Contains(screen, "differ") {
		t.Errorf("two passphrases that differ: %v: %s", err, screen)
	}
	screen, err = converse(t, initialise(), "passphrase: ", "\x03")
	if err == nil || !strings.Contains(screen, "interrupted") {
		t.Errorf("Ctrl-C: %v: %s", err, screen)
	}
	if _, err := os.Stat(d.Dir); err == nil {
		t.Error("an init that failed left a home")
	}
	screen, err = converse(t, initialise(), "passphrase: ", chittest.Passphrase+"\n", "again: ", chittest.Passphrase+"\n")
	if err != nil || strings.Contains(screen, chittest.Passphrase) {
		t.Fatalf("%v: %s", err, screen)
	}
	must.Write(t, d.PassphraseFile, chittest.Passphrase+"\r\n")
	d.receipt("owner") // the same passphrase, from a file with CRLF

	piped := chittest.Command(t, "sign", "grant", "--home", d.Dir)
	piped.Stdin = strings.NewReader(`{"scope":"search"}`)
	screen, err = converse(t, piped, "passphrase: ", chittest.Passphrase+"\n")
	if err != nil || !strings.Contains(screen, `"signature"`) {
		t.Errorf("with data on stdin: %v: %s", err, screen)
	}
}

func TestTheGuardianSignsOnlyAfterAYes(t *testing.T) {
	d, guardian := newDevice(t), newDevice(t)
	d.OK("", "identity", "guardian", "appoint", guardian.shown("owner", "did"))
	request := must.Save(t, "file", d.OK("", "identity", "recover", "request"))
	for answer, signs := range map[string]bool{"\n": false, "n\n": false, "y\n": true} {
		screen, err := converse(t, guardian.Command("identity", "guardian", "sign", request), "[y/N]", answer)
		if (err == nil) != signs || strings.Contains(screen, "guardian_signature") != signs {
			t.Errorf("after %q: %v: %s", answer, err, screen)
		}
	}
}

func TestTheVaultOpensWithAge(t *testing.T) {
	must.Have(t, "age")
	d := newDevice(t)
	plain := filepath.Join(t.TempDir(), "plain")
	decrypt := exec.Command("age", "-d", "-o", plain, d.Path("vault.age"))
	if screen, err := converse(t, decrypt, "passphrase", chittest.Passphrase+"\n"); err != nil {
		t.Fatalf("%v: %s", err, screen)
	}
	text, err := os.ReadFile(plain)
	want := `["` + strings.TrimSpace(d.OK("", "identity", "seed")) + `"]`
	if err != nil || string(parse(t, string(text)).Get("owner_seeds")) != want {
		t.Errorf("the vault does not hold the seed alone: %v", err)
	}
}

func TestADeclinedSealRepairsNothing(t *testing.T) {
	d := newDevice(t)
	must.Write(t, d.file("agent"), "damaged")
	if screen, err := converse(t, d.Command("policy", "seal"), "[y/N]", "n\n"); err == nil {
		t.Fatalf("it sealed after a no: %s", screen)
	}
	if string(must.Read(t, d.file("agent"))) != "damaged" || homedir.Exists(d.file("agent")+".damaged") {
		t.Fatal("a file was changed before the owner agreed")
	}
	screen, err := converse(t, d.Command("policy", "seal"), "[y/N]", "y\n")
	must.Do(t, err)
	must.Contain(t, screen, "put back from the log")
	d.receipt("agent")
}

func TestTheAgentsKeyIsNotExportedToATerminal(t *testing.T) {
	d := newDevice(t)
	for _, flags := range [][]string{nil, {"-o", "-"}, {"-o", "/dev/stdout"}, {"-o", "/dev/tty"}} {
		screen, err := converse(t, d.Command(append([]string{"identity", "export", "--agent"}, flags...)...))
		if err == nil || strings.Contains(screen, "PRIVATE KEY") {
			t.Errorf("with %q: %v: %s", flags, err, screen)
		}
	}
}
