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
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

func init() {
	programs["hold-lock"] = func() {
		unlock := must.Get(homedir.Dir(os.Args[1]).Lock(context.Background()))
		defer unlock()
		fmt.Println("held")
		time.Sleep(time.Minute)
	}
	// limit-files BYTES PROGRAM ARGS... runs a program whose writes stop at that offset of any file.
	programs["limit-files"] = func() {
		limit := must.Get(strconv.ParseUint(os.Args[1], 10, 64))
		signal.Ignore(syscall.SIGXFSZ)
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			panic(err)
		}
		panic(syscall.Exec(must.Get(exec.LookPath(os.Args[2])), os.Args[2:], os.Environ()))
	}
}

func TestALockEndsWithItsHolderAndNotBefore(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	running := h.Gate()
	holder := exec.CommandContext(t.Context(), "hold-lock", h.Dir)
	out := bufio.NewReader(must.Get(holder.StdoutPipe()))
	must.Do(t, holder.Start())
	must.Get(out.ReadString('\n'))
	must.Do(t, holder.Process.Signal(syscall.SIGSTOP))
	must.Do(t, os.Chtimes(h.Path("lock"), time.Unix(0, 0), time.Unix(0, 0)))

	soon, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	a, err := running.Decide(soon, call("search", ""))
	must.Fail(t, err, "holding its lock")
	if _, err := gate.Check(soon, h.Dir); !errors.Is(err, homedir.ErrBusy) || a.Allowed() || len(logLines(h)) != 1 {
		t.Errorf("with the holder stopped: %+v, %v, %d entries", a, err, len(logLines(h)))
	}

	must.Do(t, holder.Process.Kill())
	_ = holder.Wait()
	if a := h.Expect(call("search", ""), "allow automatic"); a.Index != 1 {
		t.Errorf("the call that timed out was recorded too: %+v", a)
	}
	h.ExpectReplay()
}

// askWhileWritesFail asks ten times through a command whose writes may fail. It gives the answers, and counts the errors.
func askWhileWritesFail(h *chittest.Home, cmd *exec.Cmd) (answers []gate.Answer, failed int) {
	p := startProcess(h.T, cmd)
	for i := range 10 {
		a := p.ask(fmt.Sprint("c", i), pay("a", 1))
		if a.Index > 0 {
			answers = append(answers, a)
			continue
		}
		failed++
		if a.Allowed() {
			h.T.Errorf("allowed with no entry: %+v", a)
		}
	}
	must.Do(h.T, p.in.Close())
	_ = cmd.Wait()
	if failed > 0 && cmd.ProcessState.ExitCode() != 2 {
		h.T.Errorf("%d errors, and %s", failed, cmd.ProcessState)
	}
	if r := h.Verify(); !r.Valid {
		h.T.Error(r.Err())
	}
	return answers, failed
}

func TestWritesThatStopShortLoseNothing(t *testing.T) {
	t.Parallel()
	h := chittest.New(t, chittest.Policy)
	h.Grant("pay", time.Hour, chittest.Lifetime(1000))
	var all []gate.Answer
	for room := 0; room < 2500; room += 311 {
		cmd := exec.Command("limit-files", fmt.Sprint(len(must.Read(t, lastSegment(h)))+room), "chit", "gate", "--home", h.Dir)
		cmd.Env = chittest.Command(t).Env
		answers, failed := askWhileWritesFail(h, cmd)
		all = append(all, answers...)
		if failed == 0 {
			t.Fatalf("with room for %d bytes, no write failed", room)
		}
	}
	expectLogged(h, append(all, h.Expect(pay("a", 1), "allow granted")))
	if len(all) == 0 {
		t.Error("nothing was acknowledged")
	}
}

// The disk is a tmpfs of 1 MiB in a mount namespace of the test's own, so the test runs itself again in one.
func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	disk := os.Getenv("CHIT_TEST_DISK")
	if disk == "" {
		self := exec.CommandContext(t.Context(), must.Get(os.Executable()), "-test.v", "-test.run", "^"+t.Name()+"$")
		chittest.Program(t, "chit") // so that go test sees what this test depends on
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
	h := chittest.NewIn(t, disk, chittest.Policy)
	h.Grant("pay", time.Hour, chittest.Lifetime(1000))
	var all []gate.Answer
	filler, failures := filepath.Join(disk, "filler"), 0
	for round := range 12 {
		if round%3 == 2 {
			appendTo(t, lastSegment(h), []byte(`{"actor_id":"torn`))
		}
		if err := os.WriteFile(filler, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk did not fill: %v", err)
		}
		must.Do(t, os.Truncate(filler, must.Get(os.Stat(filler)).Size()-int64(round%4*os.Getpagesize())))
		answers, failed := askWhileWritesFail(h, chittest.Command(t, "gate", "--home", h.Dir))
		if a, err := h.Gate().Decide(t.Context(), gate.Request{ID: "kept open", Tool: "search"}); err == nil {
			answers = append(answers, a)
		}
		must.Do(t, os.Remove(filler))
		all, failures = append(all, answers...), failures+failed
		fill(h, 0)
	}
	expectLogged(h, all)
	if failures == 0 || len(all) == 0 {
		t.Errorf("%d errors and %d answers prove nothing", failures, len(all))
	}
}

func TestAnInterruptedSealLeavesTheOldPolicyOrTheNew(t *testing.T) {
	t.Parallel()
	must.Have(t, "strace")
	start := chittest.Init(t, "")
	draft := filepath.Join(t.TempDir(), "draft.yaml")
	// The thresholds change, so the identity file does too.
	must.Write(t, draft, strings.ReplaceAll(chittest.Thresholds+"tools: {note: {risk: R2_WRITE}}", "R1_DRAFT\n", "R2_WRITE\n"))
	for _, flags := range [][]string{nil, {"--new-log"}} {
		seen := map[int]int{}
		for n := 1; n < 100; n++ {
			h := start.Copy(t)
			_, ended := killedAt(t, "fsync", n, "", append(h.Args("policy", "seal", draft), flags...)...)
			if ended {
				break
			}
			out := h.Run(`{"tool":"note"}`, "gate")
			seen[out.Status]++
			if out.Status != 0 && out.Status != 3 {
				t.Fatalf("%q killed at step %d: %s", flags, n, out)
			}
			h.ExpectReplay()
		}
		if seen[0] == 0 || seen[3] == 0 {
			t.Errorf("%q: want both the old policy and the new, got exits %v", flags, seen)
		}
	}
}

// Random kills seldom land between two writes, so this kills a gate at each, while it recovers from a torn tail and commits.
func TestAKillAtAnyWriteIsRecoveredFrom(t *testing.T) {
	t.Parallel()
	must.Have(t, "strace")
	start := chittest.New(t, chittest.Policy)
	start.Grant("pay", time.Hour, chittest.Lifetime(5))
	start.Repeat(97, call("search", "")) // the next entries bring a cache, and a longer checkpoint
	start.Restart()
	appendTo(t, lastSegment(start), []byte(`{"actor_id":"torn`))
	killed := 0
	for _, call := range []string{"pwrite64", "ftruncate", "fdatasync", "fsync", "renameat"} {
		for n := 1; n < 20; n++ {
			h := start.Copy(t)
			out, ended := killedAt(t, call, n, string(requestLine("", pay("a", 3))), "gate", "--home", h.Dir)
			if r := h.Verify(); !r.Valid {
				t.Errorf("killed at %s %d: %v", call, n, r.Err())
			}
			if again := h.Decide(pay("a", 3)); again.Allowed() && strings.Contains(out, `"allow"`) {
				t.Errorf("killed at %s %d: an acknowledged payment was forgotten", call, n)
			}
			h.ExpectReplay()
			chittest.ExpectResult(t, h.Verify(), chit.Verified, `"set_aside":1`)
			if ended {
				break
			}
			killed++
		}
	}
	if killed < 5 {
		t.Errorf("killed at only %d points", killed)
	}
}

// killedAt runs chit, and kills it as one of its threads enters a system call for the nth time, unless it has ended.
func killedAt(t *testing.T, call string, n int, stdin string, args ...string) (output string, ended bool) {
	chit := chittest.Command(t, args...)
	trace := []string{"-f", "-qq", "-o", os.DevNull, "-e", "trace=/^" + call, "-e", fmt.Sprintf("inject=/^%s:signal=KILL:when=%d", call, n)}
	cmd := exec.Command("strace", append(trace, chit.Args...)...)
	cmd.Env, cmd.Stdin = chit.Env, strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil && (cmd.ProcessState == nil || cmd.ProcessState.Exited()) {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out), err == nil
}
