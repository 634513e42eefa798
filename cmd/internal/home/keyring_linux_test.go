package home_test

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// secretService starts gnome-keyring on a bus of its own, so that nobody's real keyring is touched.
func secretService(t *testing.T) {
	must.Have(t, "dbus-run-session", "dbus-send", "gnome-keyring-daemon")
	const script = `
		printf secret | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null &
		for _ in $(seq 200); do
			dbus-send --print-reply --dest=org.freedesktop.DBus / \
				org.freedesktop.DBus.NameHasOwner string:org.freedesktop.secrets | grep -q true && break
			sleep 0.05
		done
		echo "$DBUS_SESSION_BUS_ADDRESS"
		read _
		kill $!; wait`
	dir := t.TempDir()
	cmd := exec.Command("dbus-run-session", "--", "sh", "-c", script)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "XDG_RUNTIME_DIR=" + dir}
	stop, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop.Close(); _ = cmd.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", strings.TrimSpace(address))
}

// onBus runs chit where it can reach the keyring, which a test must ask for.
func (d device) onBus(args ...string) string {
	d.T.Helper()
	cmd := d.Command(args...)
	cmd.Env = append(cmd.Env, chittest.OwnBus+"=yes")
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.T.Fatalf("%q: %v: %s", args, err, out)
	}
	return string(out)
}

func (d device) keyringItem() string {
	d.T.Helper()
	record := must.Read(d.T, filepath.Join(d.Dir, "keys", "agent-"+d.shown("agent", "public_key")+".key"))
	_, body, _ := strings.Cut(string(record), "\n")
	if parse(d.T, body).Has("seed") {
		d.T.Fatal("the agent's key is in a file")
	}
	return parse(d.T, body).Text("keyring_item")
}

func TestTheAgentsKeyRestsInARealKeyring(t *testing.T) {
	secretService(t)
	held := func(item string) bool {
		_, err := keyring.Get("chit", item)
		if err != nil && !errors.Is(err, keyring.ErrNotFound) {
			t.Fatal(err)
		}
		return err == nil
	}
	if out := blankDevice(t).OK("", "init"); !strings.Contains(out, "not a keyring") {
		t.Fatalf("a test reached a keyring that it had not claimed as its own: %s", out)
	}
	d, other := blankDevice(t), blankDevice(t)
	if out := d.onBus("init"); !strings.Contains(out, "in the system keyring") {
		t.Fatal(out)
	}
	other.onBus("init")
	first := d.keyringItem()
	if !held(first) || first == other.keyringItem() {
		t.Fatal("each home must have an item of its own")
	}
	sign := []string{"sign", "auth-token", "--audience", "sync"}
	d.OK(d.onBus(sign...), "verify", "-", "--identity", d.file("agent"), "--audience", "sync")
	d.refuses("keyring", "", sign...)

	d.copy().onBus("identity", "rotate", "--agent")
	if !held(first) {
		t.Fatal("a copy of the home deleted the original's key")
	}
	d.onBus("identity", "rotate", "--agent")
	if held(first) || !held(other.keyringItem()) {
		t.Fatal("a rotation must delete the retired key and no other")
	}

	if err := keyring.Delete("chit", d.keyringItem()); err != nil {
		t.Fatal(err)
	}
	d.onBus("identity", "restore", "--agent")
	d.onBus(sign...)
	last := d.keyringItem()
	d.onBus("identity", "restore", "--agent", "--no-keyring")
	d.OK("", sign...)
	if held(last) {
		t.Error("the key moved to a file, and stayed in the keyring")
	}
}
