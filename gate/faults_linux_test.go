package gate_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/test/kit"
)

func init() {
	// strace counts calls for each thread, so a command must stay on one.
	runtime.LockOSThread()
	programs["hold-lock"] = func() {
		unlock := got(homedir.Dir(os.Args[1]).Lock(context.Background()))
		defer unlock()
		fmt.Println("held")
		time.Sleep(time.Minute)
	}
	// limit-files BYTES PROGRAM ARGS... runs a program whose writes stop at that offset of any file.
	programs["limit-files"] = func() {
		limit := got(strconv.ParseUint(os.Args[1], 10, 64))
		signal.Ignore(syscall.SIGXFSZ)
		must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}))
		must(syscall.Exec(got(exec.LookPath(os.Args[2])), os.Args[2:], os.Environ()))
	}
}

func TestALockEndsWithItsHolderAndNotBefore(t *testing.T) {
	w := newWorld(t, usualPolicy)
	running := w.gate()
	holder := exec.CommandContext(t.Context(), "hold-lock", w.dir)
	out := bufio.NewReader(got(holder.StdoutPipe()))
	must(holder.Start())
	got(out.ReadString('\n'))
	must(holder.Process.Signal(syscall.SIGSTOP))
	must(os.Chtimes(w.path("lock"), time.Unix(0, 0), time.Unix(0, 0)))

	soon, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	a, err := running.Decide(soon, call("search", ""))
	wantError(t, err, "holding its lock")
	if _, err := gate.Check(soon, w.dir); !errors.Is(err, homedir.ErrBusy) || a.Allowed() || len(w.lines()) != 1 {
		t.Errorf("with the holder stopped: %+v, %v, %d entries", a, err, len(w.lines()))
	}

	must(holder.Process.Kill())
	_ = holder.Wait()
	if a := w.expect(call("search", ""), "allow automatic"); a.Index != 1 {
		t.Errorf("the call that timed out was recorded too: %+v", a)
	}
	w.sound()
}

// cramped asks ten times through a command whose writes may fail. It gives the answers, and counts the errors.
func (w *world) cramped(cmd *exec.Cmd) (answers []gate.Answer, failed int) {
	p := &process{cmd, got(cmd.StdinPipe()), bufio.NewReader(got(cmd.StdoutPipe()))}
	must(cmd.Start())
	for i := range 10 {
		if a := p.ask(fmt.Sprint("c", i), pay("a", 1)); a.Index > 0 {
			answers = append(answers, a)
		} else if failed++; a.Allowed() {
			w.t.Errorf("allowed with no entry: %+v", a)
		}
	}
	must(p.in.Close())
	if _ = cmd.Wait(); failed > 0 && cmd.ProcessState.ExitCode() != 2 {
		w.t.Errorf("%d errors, and %s", failed, cmd.ProcessState)
	}
	if r := w.verify(); !r.Valid {
		w.t.Error(r.Err())
	}
	return answers, failed
}

func TestWritesThatStopShortLoseNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, usualPolicy)
	w.grant("pay", time.Hour, lifetime(1000))
	var all []gate.Answer
	for room := 0; room < 2500; room += 311 {
		cmd := exec.Command("limit-files", fmt.Sprint(len(read(w.lastSegment()))+room), "chit", "gate", "--home", w.dir)
		cmd.Env = kit.Command(t).Env
		answers, failed := w.cramped(cmd)
		if all = append(all, answers...); failed == 0 {
			t.Fatalf("with room for %d bytes, no write failed", room)
		}
	}
	if w.holds(append(all, w.expect(pay("a", 1), "allow granted"))); len(all) == 0 {
		t.Error("nothing was acknowledged")
	}
}

// The disk is a tmpfs of 1 MiB in a mount namespace of the test's own, so the test runs itself again in one.
func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	disk := os.Getenv("CHIT_TEST_DISK")
	if disk == "" {
		self := exec.CommandContext(t.Context(), got(os.Executable()), "-test.v", "-test.run", "^"+t.Name()+"$")
		self.Env = append(os.Environ(), "CHIT_TEST_DISK="+t.TempDir())
		self.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if out, err := self.CombinedOutput(); self.Process == nil || strings.Contains(string(out), "--- SKIP") {
			t.Skipf("no tmpfs can be mounted here, which leaves TestWritesThatStopShortLoseNothing: %v %s", err, out)
		} else if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m,mode=700"); err != nil {
		t.Skip(err)
	}
	w := newWorldIn(t, disk, usualPolicy)
	w.grant("pay", time.Hour, lifetime(1000))
	var all []gate.Answer
	filler, failures := filepath.Join(disk, "filler"), 0
	for round := range 12 {
		if round%3 == 2 {
			appendTo(w.lastSegment(), []byte(`{"actor_id":"torn`))
		}
		if err := os.WriteFile(filler, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk did not fill: %v", err)
		}
		must(os.Truncate(filler, got(os.Stat(filler)).Size()-int64(round%4*os.Getpagesize())))
		answers, failed := w.cramped(kit.Command(t, "gate", "--home", w.dir))
		if a, err := w.gate().Decide(t.Context(), gate.Request{ID: "kept open", Tool: "search"}); err == nil {
			answers = append(answers, a)
		}
		must(os.Remove(filler))
		all, failures = append(all, answers...), failures+failed
		w.fill(0)
	}
	if w.holds(all); failures == 0 || len(all) == 0 {
		t.Errorf("%d errors and %d answers prove nothing", failures, len(all))
	}
}

func TestAnInterruptedSealLeavesTheOldPolicyOrTheNew(t *testing.T) {
	t.Parallel()
	needStrace(t)
	dir, passphrase := kit.NewHome(t)
	start := &world{t: t, dir: dir, owner: newParty(), agent: newParty()}
	draft := filepath.Join(t.TempDir(), "draft.yaml")
	write(draft, []byte(strings.ReplaceAll(thresholds+"tools: {note: {risk: R2_WRITE}}", "R1_DRAFT\n", "R2_WRITE\n"))) // so the identity file changes too
	for _, flags := range [][]string{nil, {"--new-log"}} {
		seen := map[int]int{}
		for n := 1; n < 100; n++ {
			w := start.copy(t)
			if _, ended := killedAt(t, "fsync", n, "", append([]string{"policy", "seal", draft, "--home", w.dir, "--passphrase-file", passphrase}, flags...)...); ended {
				break
			}
			out := w.run(`{"tool":"note"}`, "gate")
			if seen[out.Status]++; out.Status != 0 && out.Status != 3 {
				t.Fatalf("%q killed at step %d: %s", flags, n, out)
			}
			w.sound()
		}
		if seen[0] == 0 || seen[3] == 0 {
			t.Errorf("%q: want both the old policy and the new, got exits %v", flags, seen)
		}
	}
}

// Random kills seldom land between two writes, so this kills a gate at each, while it recovers from a torn tail and commits.
func TestAKillAtAnyWriteIsRecoveredFrom(t *testing.T) {
	t.Parallel()
	needStrace(t)
	start := newWorld(t, usualPolicy)
	start.grant("pay", time.Hour, lifetime(5))
	start.burst(97) // the next entries bring a cache, and a longer checkpoint
	start.restart()
	appendTo(start.lastSegment(), []byte(`{"actor_id":"torn`))
	killed := 0
	for _, call := range []string{"pwrite64", "ftruncate", "fdatasync", "fsync", "renameat"} {
		for n := 1; n < 20; n++ {
			w := start.copy(t)
			out, ended := killedAt(t, call, n, string(requestLine("", pay("a", 3))), "gate", "--home", w.dir)
			if r := w.verify(); !r.Valid {
				t.Errorf("killed at %s %d: %v", call, n, r.Err())
			}
			if again := w.decide(pay("a", 3)); again.Allowed() && strings.Contains(out, `"allow"`) {
				t.Errorf("killed at %s %d: an acknowledged payment was forgotten", call, n)
			}
			w.sound()
			if wantResult(t, w.verify(), check.Verified, `"set_aside":1`); ended {
				break
			}
			killed++
		}
	}
	if killed < 5 {
		t.Errorf("killed at only %d points", killed)
	}
}

func needStrace(t *testing.T) {
	if _, err := exec.LookPath("strace"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

// killedAt runs chit, and kills it as one of its threads enters a system call for the nth time, unless it has ended.
func killedAt(t *testing.T, call string, n int, stdin string, args ...string) (output string, ended bool) {
	chit := kit.Command(t, args...)
	trace := []string{"-f", "-qq", "-o", os.DevNull, "-e", "trace=/^" + call, "-e", fmt.Sprintf("inject=/^%s:signal=KILL:when=%d", call, n)}
	cmd := exec.Command("strace", append(trace, chit.Args...)...)
	cmd.Env, cmd.Stdin = chit.Env, strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil && (cmd.ProcessState == nil || cmd.ProcessState.Exited()) {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out), err == nil
}
