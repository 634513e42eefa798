package home

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
)

// BackupInfo says what a backup holds.
type BackupInfo struct {
	Log     string `json:"log"`
	Entries int64  `json:"entries"` // at least
	Files   int    `json:"files"`
}

// isBackedUp says whether a backup takes a file, named as in an fs.FS. The keys come back
// from the vault, which goes in front, and the caches from the log.
func isBackedUp(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	switch strings.ToLower(top) {
	case custody.VaultFile, custody.KeysDir, homedir.StagingDir, restoringDir, "journal", "lock",
		"state", "state-pages", "state-progress", logfile.IndexFile, "calls-1", "reserve":
		return false
	}
	if signer.IsOfThisRun(name) {
		return false
	}
	hidden := strings.HasPrefix(path.Base(name), ".")
	return fs.ValidPath(name) && filepath.IsLocal(name) && !hidden
}

// A heldFile is a file as it was while the home's lock was held.
type heldFile struct {
	name    string
	info    fs.FileInfo
	content []byte // nil for one that is read later, since it only grows or is replaced whole
}

// BackupTo is [Home.Backup] to a file, which appears whole or not at all. It replaces only an earlier backup.
func (h *Home) BackupTo(ctx context.Context, file string, progress func(files int)) (info BackupInfo, err error) {
	file, err = filepath.Abs(file)
	if err != nil {
		return info, err
	}
	home, _ := filepath.EvalSymlinks(string(h.Dir)) // either fails only where the backup will
	folder, _ := filepath.EvalSymlinks(filepath.Dir(file))
	if homedir.Within(string(h.Dir), file) || folder != "" && homedir.Within(home, folder) {
		return info, fmt.Errorf("%s is inside the home, and would be lost with it; name a file elsewhere", file)
	}
	if !mayReplace(file) {
		return info, fmt.Errorf("%s already exists, and is not a backup; name another file", file)
	}
	err = homedir.WriteStream(file, func(w io.Writer) (err error) {
		info, err = h.Backup(ctx, w, progress)
		return err
	})
	return info, err
}

func mayReplace(file string) bool {
	info, err := os.Lstat(file)
	if err != nil || !info.Mode().IsRegular() {
		return errors.Is(err, fs.ErrNotExist)
	}
	old, err := os.Open(file)
	if err != nil {
		return false
	}
	defer old.Close()
	_, err = readBackupVault(bufio.NewReader(old))
	return info.Size() == 0 || !errors.Is(err, errNotBackup)
}

// Backup writes the home as it stands at one moment, encrypted to the owner. It needs no passphrase, and
// holds up a busy gate only while it lists the files. Progress, which may be nil, is told of each file.
func (h *Home) Backup(ctx context.Context, w io.Writer, progress func(files int)) (info BackupInfo, err error) {
	// Starting the gate sets a torn tail aside, and keeps a damaged home from replacing a good backup.
	g, err := h.Gate(ctx)
	if err != nil {
		return info, err
	}
	snapshot, err := g.Snapshot(ctx)
	if err := errors.Join(err, g.Close()); err != nil {
		return info, err
	}
	gov := snapshot.Governance
	agent, err := h.agentKey(gov.AgentKey)
	if err != nil {
		return info, err
	}
	vault, files, err := h.hold(ctx, gov.AgentKey)
	if err != nil {
		return info, err
	}
	buffered := bufio.NewWriterSize(w, 1<<20)
	backup, err := newBackupWriter(buffered, vault, gov.Recipient)
	if err != nil {
		return info, err
	}
	info = BackupInfo{Log: gov.Log, Entries: snapshot.Entries, Files: len(files)}
	for _, f := range files {
		if err := errors.Join(ctx.Err(), h.backUpFile(backup, f)); err != nil {
			return info, fmt.Errorf("%s: %w", h.Dir.Path(f.name), err)
		}
		if f.name == logfile.MarkFile {
			if mark, err := audit.ParseCheckpoint(f.content); err == nil {
				info.Log, info.Entries = mark.Origin, mark.Size
			}
		}
		if progress != nil {
			progress(1)
		}
	}
	// Files that a new log or a repair has moved meanwhile would pass for erased ones.
	if latest, err := gate.LatestGovernance(ctx, string(h.Dir)); err != nil || latest.NewHandover(gov) != nil {
		return info, cmp.Or(err, errChanged)
	}
	return info, errors.Join(backup.finish(agent), buffered.Flush())
}

var errChanged = errors.New("the home changed its log or keys during the backup; run it again")

// hold lists the home's files under its lock, and reads those that change in place.
func (h *Home) hold(ctx context.Context, agentKey identity.Key) (vault []byte, files []heldFile, err error) {
	unlock, err := h.Dir.Lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	if agent, err := h.Identity(RoleAgent); err != nil || agent.File.Key() != agentKey {
		return nil, nil, errChanged
	}
	vault, err = custody.ReadSealed(h.Dir.Path(custody.VaultFile))
	if err != nil {
		return nil, nil, fmt.Errorf("%w; nothing could open a backup without the vault", err)
	}
	err = h.Dir.Walk(isBackedUp, func(name string, info fs.FileInfo) (err error) {
		f, folder := heldFile{name: name, info: info}, path.Dir(name)
		if (folder == "." || folder == homedir.LogDir) && !logfile.IsSegment(path.Base(name)) && info.Size() <= maxVaultSize {
			f.content, err = os.ReadFile(h.Dir.Path(name))
		}
		files = append(files, f)
		return err
	})
	return vault, files, err
}

func (h *Home) backUpFile(backup *backupWriter, f heldFile) error {
	if f.content != nil {
		return backup.add(f.name, int64(len(f.content)), bytes.NewReader(f.content))
	}
	isLog := path.Dir(f.name) == homedir.LogDir
	file, err := os.Open(h.Dir.Path(f.name))
	if errors.Is(err, fs.ErrNotExist) && !isLog {
		return nil // it was erased meanwhile
	} else if err != nil {
		return err
	}
	defer file.Close()
	now, err := file.Stat()
	switch {
	case err != nil:
		return err
	case os.SameFile(now, f.info) && now.Size() >= f.info.Size():
		return backup.add(f.name, f.info.Size(), file)
	case isLog:
		return errChanged
	}
	// An erasure has rewritten it, and what that took is better left out.
	return backup.add(f.name, now.Size(), file)
}
