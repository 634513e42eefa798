package gate_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

func searches(n int) []gate.Request {
	return slices.Repeat([]gate.Request{chittest.Call("search", "")}, n)
}

func TestZerosAreATornTailOnlyInACommitThatWasNeverAcknowledged(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	segment := func(h *chittest.Home) string { return filepath.Join(h.Log(), logfile.SegmentName(0)) }
	before := h.Copy(t)
	must.Do(t, h.Gate().DecideTogether(t.Context(), searches(6)...))
	after, start := h.Copy(t), len(must.Get(os.ReadFile(segment(before))))
	size := len(must.Get(os.ReadFile(segment(after)))) - start
	h.Decide(chittest.Call("search", ""))
	zeroed := func(pins, entries *chittest.Home, from, until int) *chittest.Home {
		c, text := pins.Copy(t), must.Get(os.ReadFile(segment(entries)))
		clear(text[start+from : start+until])
		must.Do(t, os.WriteFile(segment(c), text, 0o600))
		return c
	}
	for _, span := range [][2]int{{0, 512}, {700, 701}, {512, 1536}, {size - 300, size - 200}, {size - 40, size}, {0, size}} {
		torn := zeroed(before, after, span[0], span[1])
		chittest.ExpectResult(t, torn.Verify(), chit.Unproven, "tail_torn")
		torn.Expect(chittest.Call("search", ""), "allow automatic")
		chittest.ExpectResult(t, torn.Verify(), chit.Verified, "set_aside")

		acknowledged := []*chittest.Home{zeroed(after, after, span[0], span[1])}
		if span[1] < size { // a signature is left, and another commit follows it
			acknowledged = append(acknowledged, zeroed(before, h, span[0], span[1]))
		}
		for _, damaged := range acknowledged {
			chittest.ExpectResult(t, damaged.Verify(), chit.Invalid, "")
			_, err := gate.Check(t.Context(), damaged.Dir)
			must.Fail(t, err, "chit repair")
		}
	}
}

// stoppedRebuild deletes the cache of a long log, and leaves the home as a gate would that died after saving its progress twice.
func stoppedRebuild(t *testing.T) *chittest.Home {
	h := chittest.New(t, chittest.Policy)
	must.Get(h.Gate().Disarm(t.Context()))
	for range 16 {
		must.Do(t, h.Gate().DecideTogether(t.Context(), searches(250)...))
	}
	h.Restart()
	must.Do(t, errors.Join(os.Remove(filepath.Join(h.Dir, "state")), os.Remove(filepath.Join(h.Dir, "index"))))
	saves := 0
	stop := disk.Intercept(h.Dir, func(step disk.Step, do func(int) error) error {
		switch {
		case saves == 2:
			return errors.New("the process is dead")
		case step.Kind == disk.KindRename:
			saves++
		case filepath.Base(step.Path) == "index" && step.Kind == disk.KindWrite:
			time.Sleep(20 * time.Millisecond) // a slow machine
		}
		return do(step.Size)
	})
	h.Gate()
	h.Restart()
	stop()
	return h
}

func TestAGateWithNoCacheGoesOnFromWhereTheLastOneStopped(t *testing.T) {
	h := stoppedRebuild(t)
	// The next gate could not pass this entry if it read it again.
	path := filepath.Join(h.Log(), logfile.SegmentName(0))
	sound := must.Get(os.ReadFile(path))
	must.Do(t, os.WriteFile(path, bytes.Replace(sound, []byte(`"search"`), []byte(`"starch"`), 1), 0o600))
	h.Expect(chittest.Call("draft", ""), "deny disarmed")
	_, err := os.Stat(filepath.Join(h.Dir, "state-progress"))
	must.Fail(t, err, "")
}

func TestEditedProgressChangesNoDecision(t *testing.T) {
	h := stoppedRebuild(t)
	path := filepath.Join(h.Dir, "state-progress")
	saved := must.Get(os.ReadFile(path))
	must.Contain(t, string(saved), `"disarmed":true`)
	must.Do(t, os.WriteFile(path, bytes.Replace(saved, []byte(`"disarmed":true`), []byte(`"disarmed":null`), 1), 0o600))
	h.Expect(chittest.Call("draft", ""), "deny disarmed")
	h.ExpectReplay()
}
