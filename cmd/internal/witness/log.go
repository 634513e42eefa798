package witness

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// A Log is a gate's log as it stood at one checkpoint. It is safe for concurrent use.
type Log struct {
	cosign.Head
	Key    cosign.LogKey // that signed the checkpoint
	signed []byte
	// notWhole is why the log may have been cut short. Its key and its entries are good even so.
	notWhole error

	mu     sync.Mutex
	prover *audit.Prover
}

// OpenLog reads the log in a folder, whose checkpoint one of the agent's keys must have signed.
func OpenLog(path string, keys []identity.Key) (*Log, error) {
	p, err := audit.NewProver(audit.Folder(path))
	if p == nil {
		return nil, err
	}
	notWhole := err
	for _, public := range keys {
		key := cosign.LogKey{Origin: p.Checkpoint.Origin, Public: sig.Key(public)}
		if head, err := key.Open(p.Checkpoint.Note); err == nil {
			return &Log{Head: head, Key: key, signed: p.Checkpoint.Note, notWhole: notWhole, prover: p}, nil
		}
	}
	return nil, errors.New("the log's checkpoint is not signed by the agent; run `chit verify` on the log")
}

// OpenHome reads a home's own log.
func OpenHome(dir homedir.Dir) (*Log, error) {
	text, err := split.ReadFile(dir.Path(homedir.AgentFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a home; make one with `chit init`, or name one with --home", dir)
	} else if err != nil {
		return nil, err
	}
	agent, err := identity.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.Path(homedir.AgentFile), err)
	}
	var keys []identity.Key
	for _, w := range agent.Windows() {
		keys = append(keys, w.Key)
	}
	return OpenLog(dir.Path(homedir.LogDir), keys)
}

// syncCheckpoint makes the checkpoint durable, which the gate does not wait
// for. Otherwise a power cut could leave it behind a witness, like a rollback.
func syncCheckpoint(dir homedir.Dir) error {
	f, err := os.OpenFile(dir.Path(homedir.LogDir, logfile.CheckpointFile), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (log *Log) consistency(size int64) (tlog.TreeProof, error) {
	log.mu.Lock()
	defer log.mu.Unlock()
	return log.prover.Consistency(size)
}

// Extends gives a [Conflict] unless the log starts with a tree that someone has seen.
func (log *Log) Extends(seen tlog.Tree) error {
	if seen.N == 0 {
		return nil
	}
	if seen.N > log.N {
		return rolledBack(seen.N, log.N)
	}
	log.mu.Lock()
	defer log.mu.Unlock()
	root, err := log.prover.Root(seen.N)
	if err == nil && root != seen.Hash {
		return forked(seen.N)
	}
	return err
}
