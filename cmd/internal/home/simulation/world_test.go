package simulation

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/passkey/passkeytest"
	"github.com/chit/chit/internal/uptime"
)

const day = 24 * time.Hour

// A machine has the true time, a clock that may be wrong, and an uptime that is not.
type machine struct {
	elapsed, skew, bootedAt atomic.Int64
}

func (m *machine) trueTime() time.Time {
	return time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(m.elapsed.Load()))
}

func (m *machine) wrongBy() time.Duration { return time.Duration(m.skew.Load()) }
func (m *machine) now() time.Time         { return m.trueTime().Add(m.wrongBy()) }

func (m *machine) uptime() (boot string, up time.Duration) {
	return fmt.Sprint("boot-", m.bootedAt.Load()), time.Duration(m.elapsed.Load() - m.bootedAt.Load())
}

// A world is one home on one machine, and the model of what its users were promised.
type world struct {
	ctx    context.Context
	folder string // holds the home, and whatever is kept beside it
	home   *home.Home
	daemon *gate.Gate // a gate that stays open between steps
	machine
	disk  faultyDisk
	model model

	passkey    *passkeytest.Device
	consoleKey age.Recipient

	decrypted map[string][]byte // by ciphertext, with the first keyCount keys
	keyCount  int

	words  int // that unique has given
	choice int // what is left of the step's
	seen   *tally
	story  []string
}

// A violation is a broken promise. It travels as a panic, so that operations need not pass it on.
type violation struct {
	promise, detail string
	step            int
	story           []string
}

func (v *violation) String() string {
	return fmt.Sprintf("\n%s\n\nbroken: %s: %s", strings.Join(v.story, "\n"), v.promise, v.detail)
}

func (w *world) require(holds bool, promise, format string, args ...any) {
	if !holds {
		panic(&violation{promise: promise, detail: fmt.Sprintf(format, args...)})
	}
}

// need is for what must work whatever has happened before.
func (w *world) need(err error) { w.require(err == nil, keepsWorking, "%v", err) }

// pick makes one of the step's choices.
func pick[T any](w *world, among ...T) (picked T) {
	if len(among) > 0 {
		picked, w.choice = among[w.choice%len(among)], w.choice/len(among)
	}
	return picked
}

// latest picks from the end of a list, where what is still in force lies.
func latest[T any](w *world, list []T) T {
	recent := slices.Clone(list[max(len(list)-3, 0):])
	slices.Reverse(recent)
	return pick(w, recent...)
}

func (w *world) tell(format string, args ...any) {
	w.story[len(w.story)-1] += "; " + fmt.Sprintf(format, args...)
}

func passphrase(home.Prompt) (custody.Secret, error) {
	return custody.NewSecret([]byte("a simulated passphrase")), nil
}

// play runs a history on a new home, and gives the first promise that it breaks.
func play(t *testing.T, steps history, seen *tally) (broken *violation) {
	folder, err := os.MkdirTemp("/dev/shm", "chit-simulation-")
	if err != nil {
		folder = t.TempDir()
	}
	defer os.RemoveAll(folder)
	w := &world{ctx: t.Context(), folder: folder, model: newModel(), seen: seen}
	w.passkey, w.consoleKey = passkeytest.New(t, consoleOrigin), must.Get(age.GenerateX25519Identity()).Recipient()
	w.disk.synced = map[string][]byte{}
	w.home = must.Get(home.Open(filepath.Join(folder, "home"), home.Options{Now: w.now, Passphrase: passphrase}))
	defer disk.Intercept(folder, w.disk.intercept)()
	defer uptime.Simulate(string(w.home.Dir), w.uptime)()
	defer w.stopDaemon()
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *violation:
			r.step, r.story, broken = len(w.story)-1, w.story, r
		default:
			panic(fmt.Sprintf("%v, in:\n%s", r, steps))
		}
	}()
	w.need(w.home.Init(w.ctx, home.DefaultOwnerName, home.Setup{NoKeyring: true}))
	w.need(w.seal(w.model.rules, false))
	// The last step shows that a gate still starts, and finishes whatever was left undone.
	for _, s := range append(slices.Clip(steps), step{operation: "search"}) {
		w.take(s)
		w.checkAll()
	}
	seen.add("histories")
	return nil
}

func (w *world) take(s step) {
	i := slices.IndexFunc(operations(), func(op operation) bool { return op.name == s.operation })
	w.story = append(w.story, fmt.Sprintf("%2d. %s", len(w.story)+1, s.operation))
	w.choice = s.choice
	w.pass(time.Second)
	w.disk.arm(s.fault)
	err := operations()[i].run(w)
	struck := w.endFault()
	w.seen.add("steps")
	if err == nil {
		w.seen.add("done " + s.operation)
		return
	}
	w.tell("error: %.300s", strings.ReplaceAll(err.Error(), w.folder, ""))
	w.require(struck || isRefusal(err), keepsWorking, "%v", err)
}

// endFault lets the step's fault take its last effect, and reports whether it struck.
func (w *world) endFault() (struck bool) {
	kind, died, struck := w.disk.fault.kind, w.disk.dead(), w.disk.struck
	w.model.callsMayLag = w.model.callsMayLag || struck || kind == powerCut
	if died || kind == powerCut {
		w.stopDaemon()
	}
	w.disk.arm(fault{})
	switch {
	case kind == powerCut:
		w.need(w.disk.losePower(w.choice))
		w.reboot()
		w.forgetOpenCalls()
		w.tell("the power is cut")
	case died:
		clear(w.disk.synced) // the kernel writes it out
		w.tell("killed")
	}
	if struck {
		w.seen.add("fault " + kind)
		w.model.unaccounted = w.model.unaccounted || kind == fullDisk || kind == powerCut
	}
	return struck
}

// A refusal is an error that an operation may honestly give with nothing wrong with the disk.
type refusal struct{ error }

func isRefusal(err error) bool {
	_, refused := err.(refusal) //nolint:errorlint // operations never wrap one
	return refused
}

func refusedIf(expected bool, err error) error {
	if expected && err != nil {
		return refusal{err}
	}
	return err
}

// heard reports whether an operation's caller was told that it succeeded.
func (w *world) heard(err error) bool { return err == nil && !w.disk.dead() }

func (w *world) pass(d time.Duration) {
	w.elapsed.Add(int64(d))
	if d >= day && (w.wrongBy() > 0 || w.model.logAhead) {
		w.model.excuseClock()
	}
}

func (w *world) reboot() {
	w.model.clockDoubted = true
	w.stopDaemon()
	w.bootedAt.Store(w.elapsed.Load())
}

func (w *world) stopDaemon() {
	if w.daemon != nil {
		_ = w.daemon.Close()
	}
	w.daemon = nil
}

// asAgent runs do in the daemon, or in a process that opens the gate for it alone, as a hook does.
func (w *world) asAgent(do func(*gate.Gate) error) error {
	inDaemon := pick(w, false, true)
	if inDaemon && w.daemon != nil {
		return do(w.daemon)
	}
	g, err := w.home.Gate(w.ctx)
	if err != nil {
		return err
	}
	if inDaemon {
		w.daemon = g
	} else {
		defer g.Close()
	}
	return do(g)
}

func (w *world) asOwner(do func(*home.OwnerSession) error) error {
	session, err := w.home.OwnerSession(w.ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	return do(session)
}
