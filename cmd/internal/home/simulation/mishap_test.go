package simulation

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
)

// A past is what the model knew when a backup was made.
type past struct {
	backup  []byte
	medical map[conversation]bool
	denied  map[*call]bool
	data    map[*datum]datum
	uses    []*use
	may     leeway
}

func backUp(w *world) error {
	path := filepath.Join(w.folder, "backup")
	_, err := w.home.BackupTo(w.ctx, path, nil)
	if !w.heard(err) {
		return err
	}
	m := &w.model
	p := &past{medical: maps.Clone(m.medical), denied: map[*call]bool{}, data: map[*datum]datum{}, may: m.may}
	p.uses = slices.Clone(m.uses)
	for _, c := range m.calls {
		p.denied[c] = !c.deniedUntil.IsZero() && c.approvals == 0
	}
	for _, d := range m.data {
		p.data[d] = *d
	}
	p.backup, err = os.ReadFile(path)
	m.past = p
	return err
}

// restore loses the disk, and makes the home again from its last backup.
func restore(w *world) error {
	m, p := &w.model, w.model.past
	if p == nil {
		return errNothingToDo
	}
	w.reboot()
	w.disk.move(string(w.home.Dir), "")
	w.need(os.RemoveAll(string(w.home.Dir)))
	w.mend(func() (*home.Mended, error) {
		if _, err := w.home.View(w.ctx); err == nil {
			return w.home.Repair(w.ctx) // the first try got far enough
		}
		return w.home.Restore(w.ctx, bytes.NewReader(p.backup), home.Setup{NoKeyring: true})
	})
	w.require(m.lost, nothingIsLost, "a restore signed no loss")
	maps.DeleteFunc(m.medical, func(c conversation, _ bool) bool { return !p.medical[c] })
	for _, u := range m.uses {
		u.mayBeLost = u.mayBeLost || !slices.Contains(p.uses, u)
	}
	for _, c := range m.calls {
		if !p.denied[c] {
			c.forgetDenial()
		}
	}
	for _, d := range m.data {
		then := p.data[d]
		d.kept, d.gone = then.kept, then.gone
	}
	m.may, m.receipts, m.logAhead = m.may.or(p.may), nil, m.logAhead || m.everAhead
	return nil
}

// mend runs a repair or a restore, a second time if a fault stops it, and tells the model of any loss that the owner signed.
func (w *world) mend(run func() (*home.Mended, error)) {
	_, err := run()
	if struck := w.endFault(); err != nil {
		w.require(struck, keepsWorking, "%v", err)
		w.tell("stopped, and run again")
		_, err = run()
		w.need(err)
	}
	view, err := w.home.View(w.ctx)
	w.need(err)
	w.forgetOpenCalls()
	m, follows := &w.model, view.State.Governance.Follows
	m.lost = follows != nil && follows.Lost && view.State.Governance.SealedAt == w.now().UnixMilli() && *follows != m.lastLoss
	if !m.lost {
		return
	}
	w.tell("entries are lost")
	m.lastLoss, m.disarmed, m.unaccounted = *follows, true, true
	m.logAhead = m.logAhead || m.everAhead // a reset of the clock may be among them
	for _, g := range m.grants {
		g.added = true
	}
	m.endAuthority()
}

// A mishap damages a home. It reports whether restrictions may have become unreadable.
type mishap struct {
	name   string
	strike func(*world) (unreadable bool)
}

func mishaps() []mishap {
	remove := func(names ...string) func(*world) bool {
		return func(w *world) bool {
			w.disk.move(w.home.Dir.Path(names...), "")
			w.need(os.RemoveAll(w.home.Dir.Path(names...)))
			return slices.Equal(names, []string{homedir.LogDir})
		}
	}
	return []mishap{
		{"a changed hash", changeHash},
		{"a log cut short", cutLog},
		{"a copy of a busy home", copyWhileBusy},
		{"no mark", remove(logfile.MarkFile)},
		{"no checkpoint", remove(homedir.LogDir, logfile.CheckpointFile)},
		{"no log", remove(homedir.LogDir)},
		{"no policy", remove(homedir.PolicyFile)},
		{"no agent's file", remove(homedir.AgentFile)},
	}
}

func damageAndRepair(w *world) error {
	m, mishap, later := &w.model, pick(w, mishaps()...), w.disk.fault
	w.tell("%s", mishap.name)
	w.disk.arm(fault{})
	w.need(newCall("search")(w)) // so that the log holds the latest policy, and nothing is half done
	w.stopDaemon()
	unreadable := mishap.strike(w)
	clear(w.disk.synced)
	m.damaged = true
	w.disk.arm(later)
	w.mend(func() (*home.Mended, error) { return w.home.Repair(w.ctx) })
	if unreadable && m.lost {
		clear(m.medical)
		for _, u := range m.uses {
			u.mayBeLost = true
		}
		for _, c := range m.calls {
			c.forgetDenial()
		}
	}
	return nil
}

// editLog replaces the lines of the log's first file, which in a short history is its only one.
func (w *world) editLog(edit func(lines [][]byte) [][]byte) {
	path := w.home.Dir.Path(homedir.LogDir, logfile.SegmentName(0))
	text, err := os.ReadFile(path)
	w.need(err)
	w.need(os.WriteFile(path, bytes.Join(edit(slices.Collect(bytes.Lines(text))), nil), 0o600))
}

func changeHash(w *world) bool {
	w.editLog(func(lines [][]byte) [][]byte {
		line := pick(w, lines...)
		digit := bytes.LastIndex(line, []byte(`,"hash":"`)) + len(`,"hash":"`)
		line[digit] = "01"[bytes.Count(line[digit:digit+1], []byte("0"))]
		return lines
	})
	return false
}

func cutLog(w *world) bool {
	w.editLog(func(lines [][]byte) [][]byte { return lines[:max(len(lines)-pick(w, 1, 2, 5), 1)] })
	return true
}

// copyWhileBusy goes on with a copy of the home whose files are some from before a call, and some from after.
func copyWhileBusy(w *world) bool {
	before := map[string][]byte{}
	w.need(filepath.WalkDir(string(w.home.Dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			before[path], err = os.ReadFile(path)
		}
		return err
	}))
	g, err := w.home.Gate(w.ctx)
	w.need(err)
	_, err = g.Decide(w.ctx, (&call{tool: "search"}).request("unheard"))
	w.need(err)
	w.need(g.Close())
	first, backwards := pick(w, "high-water", "log", "log/entries", "payloads"), pick(w, false, true)
	for path, content := range before {
		if path < w.home.Dir.Path(first) != backwards {
			w.need(os.WriteFile(path, content, 0o600))
		}
	}
	return false
}
