//go:build unix

package witness_test

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/cmd/internal/witness"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

type litewitness struct{ url, key, db string }

// startAgent serves a new key as ssh-agent does, and gives its fingerprint.
func startAgent(t *testing.T, socket string) string {
	public, private, err := ed25519.GenerateKey(nil)
	must.Do(t, err)
	keys := agent.NewKeyring()
	must.Do(t, keys.Add(agent.AddedKey{PrivateKey: private}))
	l, err := serve.Listen("unix:" + socket)
	must.Do(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		if conn, err := l.Accept(); err == nil {
			_ = agent.ServeAgent(keys, conn)
		}
	}()
	key, err := ssh.NewPublicKey(public)
	must.Do(t, err)
	return ssh.FingerprintSHA256(key)
}

func startLitewitness(t *testing.T) litewitness {
	must.Have(t, "litewitness", "witnessctl")
	dir, err := os.MkdirTemp("", "w") // a short path, for the socket
	must.Do(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	addr, socket := must.Port(t).String(), filepath.Join(dir, "agent")
	w := litewitness{url: "http://" + addr, db: filepath.Join(dir, "db")}
	said, err := os.Create(filepath.Join(dir, "stderr"))
	must.Do(t, err)
	defer said.Close()
	cmd := exec.Command("litewitness", "-name", "witness.test", "-db", w.db, "-listen", addr, "-ssh-agent", socket, "-key",
		startAgent(t, socket))
	cmd.Stderr = said
	must.Do(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	must.Eventually(t, "litewitness does not listen", func() error {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, must.Read(t, said.Name()))
		}
		return conn.Close()
	})
	w.key = string(regexp.MustCompile(`witness\.test\+[^\s"]+`).Find(must.Read(t, said.Name())))
	return w
}

func (w litewitness) ctl(t *testing.T, command, key string) {
	origin, _, _ := strings.Cut(key, "+")
	args := []string{command, "-db", w.db, "-origin", origin}
	if command == "add-key" {
		args = append(args, "-key", key)
	}
	if out, err := exec.Command("witnessctl", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestLitewitnessCosignsAndARestoredLogIsCaught(t *testing.T) {
	t.Parallel()
	w, m := startLitewitness(t), newMachine(t)
	key := m.publish(0, "chit/", "key")
	m.publish(0, key, "add", "--witness", w.key, w.url)
	m.publish(2, "enrolled "+key)
	m.verify(1, "0 of the 1 witnesses", "--witness", w.key)
	w.ctl(t, "add-log", key)
	w.ctl(t, "add-key", key)

	m.decide(4)
	m.publish(0, "witness.test signed for the log at size 5")
	m.publish(0, "at size 5") // unchanged, for a fresh time
	m.verify(0, "5 of 5 entries", "--witness", w.key, "--witness-age", "1h")
	restored, overlaid := m.backup(), m.backup()

	m.decide(600) // across tiles
	m.verify(3, "only the first 5 of 605", "--witness", w.key)
	m.publish(0, "at size 605")
	m.verify(0, `"cosigned":{"entries":605`, "--witness", w.key, "--json")

	// The restored home is sound in itself, and its old cosignature is genuine.
	restored.verify(0, "--witness-age", "--witness", w.key)
	restored.verify(1, "605 entries expected", "--witness", w.key, "--checkpoint", m.only("witness-*.checkpoint"))
	restored.publish(1, "it has seen 605 entries and the log has 5: the log was rolled back")
	restored.verify(1, "rolled back", "--witness", w.key)
	for _, more := range []int{600, 1} { // to the same size, and past it
		restored.decide(more)
		restored.publish(1, `"status":"conflict"`, "--json")
		restored.verify(1, "forked", "--witness", w.key)
	}
	// Hiding the refusal does not bring a fresh cosignature, nor one of the new entries.
	must.Do(t, os.Remove(restored.only("witness-*.refusal")))
	restored.verify(3, "only the first 5 of 606", "--witness", w.key)
	restored.verify(1, "last cosigned at", "--witness", w.key, "--witness-age", "10m", "--at",
		time.Now().Add(time.Hour).Format(time.RFC3339))

	// Old files copied over the log leave the newer cosignature beside them.
	copyFile(t, m.only("witness-*.checkpoint"), overlaid.log())
	overlaid.publish(1, "rolled back")
	overlaid.verify(1, `"code":"rolled_back"`, "--witness", w.key, "--json")
	overlaid.decide(610)
	overlaid.verify(1, `"code":"forked"`, "--witness", w.key, "--json")

	// The true log goes on: through the loss of its cosignature, and through a rotation.
	must.Do(t, os.Remove(m.only("witness-*.checkpoint")))
	m.decide(1)
	m.publish(0, "at size 606")
	m.chit(0, "", "identity", "rotate", "--agent")
	origin, _, _ := strings.Cut(key, "+")
	rotated := m.publish(0, origin, "key")
	m.publish(2, "enrolled "+rotated)
	w.ctl(t, "add-key", rotated)
	m.publish(0, "witness.test")
	m.verify(0, "quorum of 1", "--witness", w.key)
}

func TestABusyLogNeverLooksRolledBack(t *testing.T) {
	t.Parallel()
	w, m := startLitewitness(t), newMachine(t)
	key := m.publish(0, "", "key")
	w.ctl(t, "add-log", key)
	w.ctl(t, "add-key", key)
	m.publish(0, "", "add", "--witness", w.key, w.url)
	m.publish(0, "at size 1")

	gate := chittest.Command(t, "--home", m.Dir, "gate")
	requests, err := gate.StdinPipe()
	must.Do(t, err)
	must.Do(t, gate.Start())
	var busy, publishers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	busy.Go(func() {
		for n := 0; n < 5000 && ctx.Err() == nil; n++ {
			_, _ = io.WriteString(requests, `{"tool":"unlisted"}`+"\n")
			time.Sleep(time.Millisecond)
		}
	})
	for range 2 {
		publishers.Go(func() {
			for range 10 {
				if outcomes, err := witness.Publish(ctx, homedir.Dir(m.Dir)); err != nil || outcomes[0].Err != nil {
					t.Error(outcomes, err)
				}
			}
		})
	}
	for range 10 {
		if out := chittest.Run(t, "", "verify", m.log(), "--witness", w.key, "--allow-unproven"); out.Status != 0 {
			t.Error(out)
		}
	}
	publishers.Wait()
	stop()
	busy.Wait()
	must.Do(t, requests.Close())
	_ = gate.Wait() // it exits 3, since each request waits for approval
	if m.publish(0, "") == "witness witness.test signed for the log at size 1" {
		t.Error("the gate wrote nothing")
	}
	m.verify(0, "quorum", "--witness", w.key)
}

func TestLitewitnessRefusesALogThatLostEntriesAndTakesTheNext(t *testing.T) {
	t.Parallel()
	w, m := startLitewitness(t), newMachine(t)
	enrol := func() {
		key := m.publish(0, "", "key")
		w.ctl(t, "add-log", key)
		w.ctl(t, "add-key", key)
	}
	enrol()
	m.publish(0, "", "add", "--witness", w.key, w.url)
	m.decide(3)
	m.publish(0, "at size 4")
	loseAfter := func(more func()) {
		segment := m.only("entries-*")
		sound := must.Read(t, segment)
		more()
		must.Write(t, segment, sound)
		m.chit(0, "lost", "repair", "--yes")
	}

	// The witness never saw these, so it goes on cosigning.
	loseAfter(func() { m.decide(5) })
	m.publish(0, "at size 6")
	m.verify(3, "entries are lost", "--witness", w.key)

	loseAfter(func() {
		m.decide(20)
		m.publish(0, "at size 26")
	})
	m.verify(3, "entries are lost")
	m.verify(1, "the owner signed that these were lost", "--witness", w.key)
	m.publish(1, "rolled back")

	m.chit(0, "", "policy", "seal", "--new-log", "--yes")
	enrol()
	m.publish(0, "at size 2")
	m.verify(0, "a log that came before this one lost entries", "--witness", w.key)
}
