package simulation

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/chit/chit/internal/disk"
)

// A fault strikes at one of an operation's changes to the disk, counted from 1.
type fault struct {
	kind string
	at   int
}

const (
	failure  = "fail"  // that step fails, and a write is left half done
	fullDisk = "full"  // from that step on, nothing can grow
	kill     = "kill"  // the process dies in that step
	powerCut = "power" // so does the machine, there or else just after the operation, and what was not synced may be lost
)

var faultKinds = []string{failure, fullDisk, kill, powerCut}

// sector is the most that a disk writes in place as one.
const sector = 512

// A faultyDisk is the home's disk. It loses the unsynced content of files, but never their names.
type faultyDisk struct {
	lock   sync.Mutex
	fault  fault
	steps  int
	struck bool
	// synced holds what was last durable of each file that has changed since.
	synced map[string][]byte
}

func (d *faultyDisk) arm(f fault) {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.fault, d.steps, d.struck = f, 0, false
}

// dead reports whether the process has died, so that nobody hears what its operation returns.
func (d *faultyDisk) dead() bool {
	d.lock.Lock()
	defer d.lock.Unlock()
	return d.struck && (d.fault.kind == kill || d.fault.kind == powerCut)
}

func (d *faultyDisk) intercept(step disk.Step, do func(size int) error) error {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.steps++
	now, since := d.steps == d.fault.at, d.fault.kind != "" && d.steps >= d.fault.at
	switch {
	case d.fault.kind == fullDisk && since && grows(step):
		return d.tear(step, do, syscall.ENOSPC)
	case d.fault.kind == fullDisk:
	case now:
		return d.tear(step, do, syscall.EIO)
	case since && d.fault.kind != failure:
		return syscall.EIO
	}
	return d.take(step, do, step.Size)
}

func grows(step disk.Step) bool {
	info, err := os.Stat(step.Path)
	switch step.Kind {
	case disk.KindWrite:
		return err != nil || step.Offset < 0 || step.Offset+int64(step.Size) > info.Size()
	case disk.KindCreate, disk.KindMkdir, disk.KindTruncate:
		return err != nil
	}
	return false
}

func (d *faultyDisk) tear(step disk.Step, do func(int) error, cause error) error {
	d.struck = true
	if step.Kind == disk.KindWrite && (step.Size > sector || grows(step)) {
		return errors.Join(cause, d.take(step, do, step.Size/2))
	}
	return cause
}

func (d *faultyDisk) take(step disk.Step, do func(int) error, size int) error {
	if _, changed := d.synced[step.Path]; !changed && (step.Kind == disk.KindWrite || step.Kind == disk.KindTruncate) {
		d.synced[step.Path], _ = os.ReadFile(step.Path)
	}
	if err := do(size); err != nil {
		return err
	}
	switch step.Kind {
	case disk.KindSync:
		delete(d.synced, step.Path)
	case disk.KindRemove:
		d.move(step.Path, "")
	case disk.KindRename:
		d.move(step.To, "")
		d.move(step.Path, step.To)
	}
	return nil
}

// move follows a file or folder to its new name, or forgets it.
func (d *faultyDisk) move(from, to string) {
	for path, content := range maps.Clone(d.synced) {
		if rest, within := strings.CutPrefix(path+"/", from+"/"); within {
			delete(d.synced, path)
			if to != "" {
				d.synced[strings.TrimSuffix(to+"/"+rest, "/")] = content
			}
		}
	}
}

// losePower leaves each changed file as it was last synced, as it is now, or with what was appended cut short or holed.
func (d *faultyDisk) losePower(choice int) error {
	for i, path := range slices.Sorted(maps.Keys(d.synced)) {
		now, err := os.ReadFile(path)
		if err != nil {
			continue // it was never made
		}
		before := d.synced[path]
		appended, grew := bytes.CutPrefix(now, before)
		switch outcome := (choice + i*(choice/4)) % 4; {
		case outcome == 0:
			now = before
		case outcome == 1 && grew:
			now = now[:len(before)+len(appended)/2]
		case outcome == 2 && grew && choice/16%2 == 1:
			clear(appended[:len(appended)/2])
		case outcome == 2 && grew:
			clear(appended[len(appended)/4 : len(appended)/2])
		}
		if err := os.WriteFile(path, now, 0o600); err != nil {
			return err
		}
	}
	clear(d.synced)
	return nil
}
