package home_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// The test binary runs itself as a child that makes one change to one home.
const childChange, childHome, childAnswer = "CHIT_TEST_CHANGE", "CHIT_TEST_HOME", "CHIT_TEST_ANSWER"

func init() {
	change := os.Getenv(childChange)
	if change == "" {
		return
	}
	// This runs on the main thread alone, and strace counts calls for each thread.
	custody.WeakenForTests()
	if err := makeChange(context.Background(), change); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func makeChange(ctx context.Context, change string) error {
	h := must.Get(home.Open(os.Getenv(childHome), home.Options{Passphrase: typed(chittest.Passphrase)}))
	switch change {
	case "init":
		return h.Init(ctx, home.DefaultOwnerName, noKeyring)
	case "rotate owner":
		return h.Rotate(ctx, home.RoleOwner, "")
	case "rotate agent":
		return h.Rotate(ctx, home.RoleAgent, "")
	}
	answer := must.Get(home.ParseRecovery("the answer", []byte(os.Getenv(childAnswer))))
	_, err := h.FinishRecovery(ctx, answer, noKeyring)
	return err
}

// killedAt makes a change and kills it as it enters its nth fsync, which comes both
// before and after each file is put in place. It reports false if the change ended first.
func (d device) killedAt(n int, change, answer string) bool {
	d.T.Helper()
	inject := fmt.Sprintf("inject=fsync:signal=KILL:when=%d", n)
	cmd := exec.Command("strace", "-f", "-qq", "-o", os.DevNull, "-e", "trace=fsync", "-e", inject, must.Get(os.Executable()))
	cmd.Env = append(os.Environ(), childChange+"="+change, childHome+"="+d.Dir, childAnswer+"="+answer)
	out, err := cmd.CombinedOutput()
	if err != nil && cmd.ProcessState.Exited() {
		d.T.Fatalf("%v: %s", err, out)
	}
	return err != nil
}

// works requires both keys to match their files, and the home to take another change.
func (d device) works() {
	d.T.Helper()
	receipts := d.receipt("owner") + d.receipt("agent")
	d.OK(receipts, "verify", "-", "--allow-unproven", "--identity", d.file("owner"), "--identity", d.file("agent"))
	d.OK("", "identity", "rotate", "--agent")
	if out := d.OK("", "doctor"); strings.Contains(out, "cut short") {
		d.T.Error(out)
	}
}

func TestAKilledCommandLeavesKeysThatMatchTheFiles(t *testing.T) {
	must.Have(t, "strace")
	start, guardian := newDevice(t), newDevice(t)
	start.OK("", "identity", "guardian", "appoint", guardian.shown("owner", "did"))
	answer := start.answer(guardian)
	for _, name := range []string{"init", "rotate owner", "rotate agent", "recover"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := 1
			for ; n < 100; n++ {
				d := blankDevice(t)
				if name != "init" {
					d = device{start.Copy(t)}
				}
				if !d.killedAt(n, name, answer) {
					break
				}
				if name == "init" {
					d.Run("", "init") // it starts again, or finds the first one finished
				}
				d.works()
			}
			t.Logf("killed at %d points", n-1)
			if n < 4 {
				t.Error("too few to mean anything")
			}
		})
	}
}
