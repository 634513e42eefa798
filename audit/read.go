package audit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

// A Source is where a log is read from.
type Source struct {
	Log fs.FS
	// Home, if not nil, is the folder around it, which may hold a high-water mark and an index.
	Home fs.FS
}

// Folder is the log in a folder on disk.
func Folder(path string) Source { return sourceIn(logfile.DiskFolder(path)) }

// FindLog gives the log that a folder is, or that it holds as a home does, or nothing.
func FindLog(path string) string {
	for _, folder := range []string{path, filepath.Join(path, logfile.Dir)} {
		if entries, err := os.ReadDir(folder); err == nil && isLog(os.DirFS(folder), entries) {
			return folder
		}
	}
	return ""
}

// ReadOptions add to what Read does.
type ReadOptions struct {
	// Replay decides every request again. Without it only hashes and signatures are
	// checked, and of the state that Visit sees only the Governance is kept up.
	Replay bool
	// Visit sees each signed entry that passed, in order, with the state after it.
	// Signatures are checked in batches, so believe the entries only if Read succeeds.
	Visit func(*Entry, *governance.State)
	// Progress is told how many more entries have been read.
	Progress func(entries int)
}

// A Summary is what Read found.
type Summary struct {
	// Checkpoint is that of the last commit, signed by the agent. It is nil if the log is invalid.
	Checkpoint *Checkpoint
	// Totals are nil without ReadOptions.Replay.
	Totals *Totals
	// Errors say why the log is invalid. Unproven lists what a valid log leaves open.
	Errors, Unproven []Problem
}

// A Problem is one reason why a log is not verified. The codes are those of `chit verify`.
type Problem struct{ Code, Message, Hint string }

func (p Problem) String() string { return p.Message }

// ErrInvalid means that a log failed to verify.
var ErrInvalid = errors.New("the log is invalid")

// An invalidError is ErrInvalid, in the words of its cause.
type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }

// Read verifies a log by itself, and visits its entries. It does not say whose log it is: to
// require an owner, a checkpoint or witnesses, use a chit.Verifier.
//
// If the log is invalid, the error is ErrInvalid and there is a Summary too.
// Any other error means that the log could not be read.
func Read(from Source, o ReadOptions) (*Summary, error) {
	trust, err := check.NewTrust(check.Options{Progress: o.Progress})
	if err != nil {
		return nil, err
	}
	c := &check.Run{Trust: trust}
	c.Type = string(check.TypeLog)
	v, summary := newVerifier(c), new(Summary)
	v.visit = o.Visit
	if o.Replay {
		v.replay = newReplay(ReplayOptions{})
		summary.Totals = v.replay.Totals
	}
	v.read(from)
	c.Conclude()
	if !c.Judged() {
		return nil, c.Err()
	}
	summary.Errors = problems(c.Errors)
	summary.Unproven = problems(c.Unproven)
	if c.Failed() {
		return summary, invalidError{c.Err()}
	}
	summary.Checkpoint = &Checkpoint{Origin: v.state.Governance.Log, Size: v.tree.Size, Root: v.tree.Root()}
	summary.Checkpoint.seal(v.state.Governance.AgentKey, v.signed.signature)
	return summary, nil
}

func problems(found []check.Problem) (list []Problem) {
	for _, p := range found {
		list = append(list, Problem{Code: p.Code, Message: p.String(), Hint: p.Hint})
	}
	return list
}
