package identity

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/chit/chit/test/kit"
)

// strace counts calls for each thread, so the command must stay on one.
func init() { runtime.LockOSThread() }

// killedAt runs chit and kills it as it enters its nth fsync, which comes both
// before and after each file is put in place. It reports false if chit ended first.
func (d device) killedAt(n int, args ...string) bool {
	d.t.Helper()
	chit := kit.Command(d.t, d.args(args...)...)
	trace := []string{"-f", "-qq", "-o", os.DevNull, "-e", "trace=fsync", "-e", fmt.Sprintf("inject=fsync:signal=KILL:when=%d", n)}
	cmd := exec.Command("strace", append(trace, chit.Args...)...)
	cmd.Env = chit.Env
	out, err := cmd.CombinedOutput()
	if err != nil && cmd.ProcessState.Exited() {
		d.t.Fatalf("%v: %s", err, out)
	}
	return err != nil
}

// works requires both keys to match their files, and the home to take another change.
func (d device) works() {
	d.t.Helper()
	d.ok(d.receipt("owner")+d.receipt("agent"), "verify", "-", "--allow-unproven", "--identity", d.file("owner"), "--identity", d.file("agent"))
	d.ok("", "identity", "rotate", "--agent")
	if out := d.ok("", "doctor"); strings.Contains(out, "cut short") {
		d.t.Error(out)
	}
}

func TestAKilledCommandLeavesKeysThatMatchTheFiles(t *testing.T) {
	need(t, "strace")
	start, guardian := newDevice(t), newDevice(t)
	start.ok("", "identity", "guardian", "appoint", guardian.shown("owner", "did"))
	answer := save(t, guardian.ok(start.ok("", "identity", "recover", "request"), "identity", "guardian", "sign", "-", "--yes"))
	for name, args := range map[string][]string{
		"init":         {"init"},
		"rotate owner": {"identity", "rotate"},
		"rotate agent": {"identity", "rotate", "--agent"},
		"recover":      {"identity", "recover", "finish", answer},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := 1
			for ; n < 100; n++ {
				d := blankDevice(t)
				if name != "init" {
					d = device{t, start.home, start.pass}.copy()
				}
				if !d.killedAt(n, args...) {
					break
				}
				if name == "init" {
					d.run("", "init") // it starts again, or finds the first one finished
				}
				d.works()
			}
			if t.Logf("killed at %d points", n-1); n < 4 {
				t.Error("too few to mean anything")
			}
		})
	}
}
