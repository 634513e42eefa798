package home_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/receipt"
)

func (l *lived) newLog() *governance.Verified {
	d := draft(limitedPolicy)
	d.NewLog = true
	return must.Get(l.Seal(l.t.Context(), d))
}

func TestANewLogLiftsNoRestrictionAndNamesTheOld(t *testing.T) {
	l := newLived(t)
	l.restrict()
	l.disarm()
	for range 2 { // the clock stands still, so both retire at one time
		old := must.Get(audit.Read(audit.Folder(l.Dir.Path(logfile.Dir)), audit.ReadOptions{})).Checkpoint
		follows := l.newLog().Follows
		if follows.Log != old.Origin || follows.Entries != old.Size || follows.Root != old.Root.String() || follows.Lost {
			t.Fatalf("%+v follows %+v", follows, old)
		}
	}
	l.expectRestricted()
	if l.unproven() != "" || len(l.retired("log")) != 2 {
		t.Errorf("unproven %q, retired %q", l.unproven(), l.retired("log"))
	}
	l.expectSound()
}

func TestANewLogOverAMissingOneShowsTheChangesAndIsALoss(t *testing.T) {
	l := newLived(t)
	must.Do(t, os.RemoveAll(l.Dir.Path(logfile.Dir)))
	edited := draft(limitedPolicy + "  wipe: {risk: R0_READ}\n").Policy
	changes, loss, err := l.DiffNewLog(t.Context(), edited)
	if err != nil || len(changes) != 1 || loss == nil || loss.Reached != 5 {
		t.Fatalf("%v, %+v, %v", changes, loss, err)
	}
	must.Do(t, os.Remove(l.Dir.Path("policy.json")))
	if changes, _, err = l.DiffNewLog(t.Context(), edited); err != nil || len(changes) < len(edited.Tools) {
		t.Fatalf("with no sealed policy: %v, %v", changes, err)
	}
	l.newLog()
	l.expect(chittest.Call("draft", ""), "deny disarmed")
	must.Contain(t, l.unproven(), "entries_lost")
}

func TestARefusalOutlastsANewLogAndARepair(t *testing.T) {
	for name, mishap := range map[string]func(*lived){
		"new log": func(l *lived) { l.newLog() },
		"repair": func(l *lived) {
			l.edit(l.segment(), spoil("search", 2))
			must.Get(l.Repair(t.Context()))
			l.arm()
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLived(t)
			id := l.expect(refusedCall, "ask no_grant").Approval
			must.Do(t, l.asOwner(func(ctx context.Context, s *home.OwnerSession) (int64, error) {
				refusal := must.Get(must.Get(s.View(ctx)).Draft(id, receipt.Denied, "", l.Now()))
				refusal.ID = s.Owner.File.ID
				return s.Present(ctx, must.Get(refusal.Sign(s.Owner.Key)))
			}))
			mishap(l)
			l.grant("deploy", nil)
			l.expect(refusedCall, "deny owner_denied")
		})
	}
}

// losses each damage the log of a home that has been restricted since the older copy was made.
var losses = map[string]func(l *lived, older string){
	"a bad byte before the restrictions": func(l *lived, _ string) { l.edit(l.segment(), spoil(`search"},`, 1)) },
	"a bad byte in the first entry":      func(l *lived, _ string) { l.edit(l.segment(), spoil("motebit", 1)) },
	"a bad signature":                    func(l *lived, _ string) { l.edit(l.segment(), swapSignatures) },
	"a bad hash on the owner's tier": func(l *lived, _ string) {
		l.edit(l.segment(), func(text []byte) []byte {
			_, rest, _ := bytes.Cut(text, []byte(`"action":"tier"`))
			spoil(`hash":"`, 2)(rest)
			return text
		})
	},
	"no line breaks": func(l *lived, _ string) {
		l.edit(l.segment(), func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte{0}) })
	},
	"a missing line": func(l *lived, _ string) {
		l.edit(l.segment(), func(text []byte) []byte {
			return bytes.Join(slices.Delete(slices.Collect(bytes.Lines(text)), 3, 4), nil)
		})
	},
	"no high-water mark": func(l *lived, _ string) { must.Do(l.t, os.Remove(l.Dir.Path(logfile.MarkFile))) },
	"an older log, and a later cache": func(l *lived, older string) {
		must.Do(l.t, os.RemoveAll(l.Dir.Path(logfile.Dir)))
		must.Do(l.t, os.CopyFS(l.Dir.Path(logfile.Dir), os.DirFS(older)))
	},
	"no log, and a cache": func(l *lived, _ string) { must.Do(l.t, os.RemoveAll(l.Dir.Path(logfile.Dir))) },
}

func swapSignatures(text []byte) []byte {
	parts := bytes.Split(text, []byte(`"commit":"`))
	copy(parts[4][:86], parts[3])
	return text
}

func TestARepairKeepsEveryRestrictionAndShowsTheLoss(t *testing.T) {
	for name, damage := range losses {
		t.Run(name, func(t *testing.T) {
			l, older := newLived(t), t.TempDir()
			must.Do(t, os.CopyFS(older, os.DirFS(l.Dir.Path(logfile.Dir))))
			l.restrict()
			must.Do(t, l.Rotate(t.Context(), home.RoleAgent, ""))
			l.expect(chittest.Call("search", ""), "allow automatic") // the cache is saved after a seal
			damage(l, older)
			damaged, _ := os.ReadFile(l.segment())
			if found := must.Get(l.Examine(t.Context(), nil)); found.Loss == nil || len(found.Faults) == 0 {
				t.Fatalf("%+v", found)
			}
			if must.Get(l.Repair(t.Context())).Loss == nil {
				t.Fatal("no loss was signed")
			}
			l.expectRestricted()
			l.expectSound()
			must.Contain(t, l.unproven(), "entries_lost")
			kept := l.retired("log/" + logfile.SegmentName(0))
			if damaged != nil && (len(kept) != 1 || !bytes.Equal(must.Get(os.ReadFile(kept[0])), damaged)) {
				t.Errorf("the damaged file was not kept: %q", kept)
			}
		})
	}
}

func TestWindowsAreFullAfterALossUntilTheyPass(t *testing.T) {
	l := newLived(t)
	must.Do(t, os.Remove(l.Dir.Path(logfile.MarkFile)))
	must.Get(l.Repair(t.Context()))
	l.newLog() // it must not lift them
	l.arm()
	l.grant("pay", &governance.Ceiling{Cumulative: new(int64(100)), Window: new(time.Hour.Milliseconds())})
	l.advance(59 * time.Minute)
	l.expect(chittest.Call("post", ""), "deny rate_exceeded")
	l.expect(chittest.Pay("acme", 1), "ask cumulative_exceeded")
	l.advance(time.Minute)
	l.expect(chittest.Call("post", ""), "allow automatic")
	l.expect(chittest.Pay("acme", 2), "allow granted")
}

func TestARepairWithoutLossDisarmsNothing(t *testing.T) {
	remove := func(name string) func(*lived) { return func(l *lived) { must.Do(l.t, os.Remove(l.Dir.Path(name))) } }
	garble := func(name string) func(*lived) {
		return func(l *lived) { must.Do(l.t, os.WriteFile(l.Dir.Path(name), []byte("garbage"), 0o600)) }
	}
	mishaps := map[string]func(*lived){
		"erasure":     garble("erasure"),
		"journal":     garble("journal"),
		"keys":        func(l *lived) { must.Do(l.t, os.RemoveAll(l.Dir.Path("keys"))) },
		"permissions": func(l *lived) { must.Do(l.t, os.Chmod(l.Dir.Path("pseudonyms"), 0o644)) },
		"header":      func(l *lived) { l.edit(l.Dir.Path("payloads", "none", "000000000000"), spoil("payloads-", 2)) },
		"line break":  func(l *lived) { l.edit(l.Dir.Path("payloads", "none", "000000000000"), spoil("\n", 2)) },
	}
	for _, name := range []string{"motebit.md", "agent.md", "policy.json", "appointment", "log/checkpoint"} {
		mishaps["no "+name], mishaps["bad "+name] = remove(name), garble(name)
	}
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) {
			l := newLived(t)
			l.grant("write", nil)
			mishap(l)
			if found := must.Get(l.Examine(t.Context(), nil)); found.Loss != nil || len(found.Faults) == 0 {
				t.Fatalf("%+v", found)
			}
			must.Get(l.Repair(t.Context()))
			l.expectSound()
			l.expect(chittest.Call("write", ""), "allow granted")
			if l.unproven() != "" || l.countPayloads() != 4 {
				t.Errorf("unproven %q, with %d payloads", l.unproven(), l.countPayloads())
			}
		})
	}
}

// countPayloads counts the entries of the log whose payloads open.
func (l *lived) countPayloads() (n int) {
	reader := payload.Reader{Home: os.DirFS(string(l.Dir)), Keys: must.Get(l.Unlock(l.t.Context())).Vault.Identities()}
	must.Get(audit.Read(audit.Folder(l.Dir.Path(logfile.Dir)), audit.ReadOptions{Visit: func(e *audit.Entry, _ *governance.State) {
		if level, has := e.Sensitivity(); has {
			if _, err := reader.Find(e.Index, level, e.PayloadHash()); err == nil {
				n++
			}
		}
	}}))
	return n
}

func TestALostPseudonymKeyRaisesEverySession(t *testing.T) {
	l := newLived(t)
	l.restrict()
	must.Do(t, os.WriteFile(l.Dir.Path("pseudonyms"), []byte("garbage"), 0o600))
	must.Do(t, os.Remove(l.Dir.Path(logfile.MarkFile)))
	must.Get(l.Repair(t.Context()))
	if got := must.Get(l.View(t.Context())).State.SessionSensitivity("local", "any"); got != identity.Medical {
		t.Error(got)
	}
}

func TestPayloadsOfLostEntriesAreKeptApartAndOnlyOnce(t *testing.T) {
	l := newLived(t)
	l.edit(l.segment(), spoil(`search"},`, 2))
	must.Get(l.Repair(t.Context()))
	kept := l.retired("payloads/none/000000000000")
	if len(kept) != 1 || bytes.Count(must.Get(os.ReadFile(kept[0])), []byte("payloads-")) != 2 || l.countPayloads() != 1 {
		t.Errorf("kept %q, and %d in the home", kept, l.countPayloads())
	}
}

func TestARepairThatStopsAtAnyStepLeavesNoLossHidden(t *testing.T) {
	damaged := newLived(t)
	damaged.restrict()
	damaged.edit(damaged.segment(), spoil(`search"},`, 2))
	must.Do(t, os.Remove(damaged.Dir.Path("state")))
	for steps, done := 0, false; !done; steps++ {
		l, left := damaged.elsewhere(), steps
		l.copyFrom(damaged)
		stop := disk.Intercept(string(l.Dir), func(step disk.Step, do func(int) error) error {
			if step.Kind == disk.KindRename || step.Kind == disk.KindRemove {
				left--
			}
			if left < 0 {
				return errors.New("the power is cut")
			} else if step.Kind == disk.KindSync || step.Kind == disk.KindSyncDir {
				return nil
			}
			return do(step.Size)
		})
		_, _ = l.Repair(t.Context())
		stop()
		done = left >= 0
		if view, err := l.View(t.Context()); err == nil && !view.State.Disarmed {
			t.Fatalf("after %d steps the gate starts armed", steps)
		}
		must.Get(l.Repair(t.Context()))
		l.expect(inSession("fetch", "by the owner"), "deny session_too_sensitive")
		l.expectSound()
		if l.unproven() != "entries_lost" || l.countPayloads() != 2 {
			t.Fatalf("after %d steps: unproven %q, with %d payloads", steps, l.unproven(), l.countPayloads())
		}
	}
}

func (l *lived) copyFrom(other *lived) {
	must.Do(l.t, os.CopyFS(string(l.Dir), os.DirFS(string(other.Dir))))
	for _, path := range l.ExposedFiles() {
		must.Do(l.t, os.Chmod(path, 0o700))
	}
}

func TestARunningGateTakesARepairedLogAndNoOtherShorterOne(t *testing.T) {
	l := newLived(t)
	g := must.Get(l.Gate(t.Context()))
	defer g.Close()
	older := l.elsewhere()
	older.copyFrom(l)
	for range 5 {
		expectAllowed(t, g)
	}
	l.edit(l.segment(), spoil(`search"},`, 2))
	must.Get(l.Repair(t.Context()))
	expectAllowed(t, g)
	for _, name := range []string{"log/" + logfile.SegmentName(0), "log/checkpoint", logfile.MarkFile} {
		must.Do(t, os.Remove(l.Dir.Path(name)))
		must.Do(t, os.WriteFile(l.Dir.Path(name), must.Get(os.ReadFile(older.Dir.Path(name))), 0o600))
	}
	_, err := g.Decide(t.Context(), chittest.Call("search", ""))
	must.Fail(t, err, "this process signed")
	// Another gate cannot know of the later entries, but the sealed policy still tells it of the loss.
	l.expect(chittest.Call("draft", ""), "deny disarmed")
	must.Contain(t, l.unproven(), "entries_lost")
}

// replaceWith puts another home in the place of this one, under any gate that is running.
func (l *lived) replaceWith(other *lived) {
	must.Do(l.t, os.RemoveAll(string(l.Dir)))
	l.copyFrom(other)
}

func TestARunningGateTellsALaterLossFromAnEarlierUnderASlowClock(t *testing.T) {
	expectRefused := func(t *testing.T, g *gate.Gate) {
		t.Helper()
		_, err := g.Decide(t.Context(), chittest.Call("search", ""))
		must.Fail(t, err, "this process signed")
	}
	t.Run("two restores", func(t *testing.T) {
		l := newLived(t)
		backup, _ := l.backup()
		l.advance(-time.Minute)
		first, second := l.elsewhere(), l.elsewhere()
		must.Get(first.restore(backup))
		l.advance(time.Second)
		must.Get(second.restore(backup))
		l.replaceWith(first)
		g := must.Get(l.Gate(t.Context()))
		defer g.Close()
		expectAllowed(t, g)
		l.replaceWith(second)
		expectAllowed(t, g)
		l.replaceWith(first)
		expectRefused(t, g)
	})
	t.Run("two repairs", func(t *testing.T) {
		l := newLived(t)
		g := must.Get(l.Gate(t.Context()))
		defer g.Close()
		l.advance(time.Minute)
		l.edit(l.segment(), spoil(`search"},`, 3))
		earlier := must.Get(l.Repair(t.Context())).Loss
		expectAllowed(t, g)
		first := l.elsewhere()
		first.copyFrom(l)
		l.advance(-time.Second)
		l.edit(l.segment(), spoil(`search"},`, 2))
		if later := must.Get(l.Repair(t.Context())).Loss; later.At >= earlier.At {
			t.Fatalf("the losses are dated %d and %d", earlier.At, later.At)
		}
		expectAllowed(t, g)
		l.replaceWith(first)
		expectRefused(t, g)
	})
}

func TestANewLogDuringALeapOfTheClockFreesNoWindow(t *testing.T) {
	l := newLived(t)
	l.restrict()
	l.advance(2 * 365 * 24 * time.Hour)
	l.newLog()
	l.expect(chittest.Call("post", ""), "deny rate_exceeded")
	if must.Get(l.View(t.Context())).State.Doubted(l.Now().UnixMilli()) == 0 {
		t.Error("retention would believe the clock")
	}
}
