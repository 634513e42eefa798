package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A Command is a process to time.
type Command struct {
	Args   []string // the program first
	Env    []string // added to the environment
	Stdin  string   // a file, or none
	Exit   int      // the status that it must end with
	Runs   int      // overrides -runs
	Before func()   // runs untimed before each run
}

// A Usage is what some work cost. Zero means not measured.
type Usage struct {
	Wall, CPU time.Duration
	Peak      int64 // resident bytes
}

// Chit is a run of the real chit, kept away from the user's home and keyring.
func (b *Bench) Chit(args ...string) Command { return b.binary("chit", args) }

// ChitVerify is a run of the real chit-verify.
func (b *Bench) ChitVerify(args ...string) Command { return b.binary("chit-verify", args) }

// Floor is a run of the bare program that signs, appends, syncs and echoes each line.
func (b *Bench) Floor() Command { return b.binary("floor", []string{b.Path("floor.log")}) }

func (b *Bench) binary(name string, args []string) Command {
	return Command{
		Args: append([]string{filepath.Join(b.bin, name)}, args...),
		Env:  []string{"CHIT_HOME=" + b.Path("home"), "DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent"},
	}
}

// Program is a run of a baseline, or of anything else registered with program.
func (b *Bench) Program(name string, args ...string) Command {
	return Command{Args: append([]string{got(os.Executable()), name}, args...)}
}

// Cmd prepares c for a suite that runs it by itself, such as a server.
func (c Command) Cmd() *exec.Cmd {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env = append(os.Environ(), c.Env...)
	return cmd
}

// Time runs c several times. It gives the least wall time, the least CPU time and the most memory.
func (b *Bench) Time(c Command) Usage {
	best := b.Once(c)
	if c.Runs == 0 {
		c.Runs = b.runs
	}
	for range c.Runs - 1 {
		u := b.Once(c)
		best = Usage{min(best.Wall, u.Wall), min(best.CPU, u.CPU), max(best.Peak, u.Peak)}
	}
	return best
}

// Once runs c one time.
func (b *Bench) Once(c Command) (u Usage) {
	if c.Before != nil {
		c.Before()
	}
	// A child's peak memory starts at its parent's, so a fresh process launches it.
	launch := b.Program("launch", slices.Concat([]string{b.Path("stdout")}, c.Args)...)
	launch.Env = c.Env
	cmd := launch.Cmd()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if c.Stdin != "" {
		in := got(os.Open(c.Stdin))
		defer in.Close()
		cmd.Stdin = in
	}
	var exit int
	out, err := cmd.Output()
	if err == nil {
		_, err = fmt.Sscan(string(out), &exit, &u.Wall, &u.CPU, &u.Peak)
	}
	if err != nil || exit != c.Exit {
		panic(fmt.Sprintf("%q: exit %d, want %d (%v)\n%.2000s%.2000s", c.Args, exit, c.Exit, err, b.Stdout(), &stderr))
	}
	return u
}

// Stdout is what the last timed command printed.
func (b *Bench) Stdout() []byte { return got(os.ReadFile(b.Path("stdout"))) }

// shortRuns is how often to time a command that takes milliseconds.
const shortRuns = 30

// Version is the cost of `chit --version`: of starting the program at all.
func (b *Bench) Version() Usage {
	if b.version == nil {
		c := b.Chit("--version")
		c.Runs = shortRuns
		b.version = new(b.Time(c))
	}
	return *b.version
}

// Func times work in this process. Its peak memory is not measured.
func (b *Bench) Func(work func()) Usage {
	cpu, start := ownCPU(), time.Now()
	work()
	return Usage{Wall: time.Since(start), CPU: ownCPU() - cpu}
}

func init() {
	program("launch", func(args []string) {
		cmd := exec.Command(args[1], args[2:]...)
		cmd.Stdin = os.Stdin
		cmd.Stdout = got(os.Create(args[0]))
		cmd.Stderr = os.Stderr
		start := time.Now()
		if err := cmd.Run(); cmd.ProcessState == nil {
			must(err)
		}
		state := cmd.ProcessState
		fmt.Printf("%d %d %d %d\n", state.ExitCode(), time.Since(start), state.UserTime()+state.SystemTime(), peak(state))
	})
}
