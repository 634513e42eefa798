package homedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/disk"
)

const journalFile = "journal"

// ErrJournal is why Lock fails while the journal is damaged. Its text follows the file's name.
var ErrJournal = errors.New("holds an unfinished change that this version of chit cannot read")

// SetJournalAside keeps a damaged journal under another name.
func (d Dir) SetJournalAside() error {
	return disk.Rename(d.Path(journalFile), d.Path(journalFile+".damaged"))
}

type journal struct {
	Version int               `json:"version"`
	Moves   []Move            `json:"moves,omitempty"`
	Files   map[string][]byte `json:"files"`
}

// A Move renames a file or folder within the home, to a name that is not in use.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (d Dir) move(m Move) error {
	if !filepath.IsLocal(m.From) || !filepath.IsLocal(m.To) {
		return fmt.Errorf("%s names a file outside the home", d.Path(journalFile))
	}
	to := d.Path(m.To)
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return err // nil if it was made before a crash, and then From is already the new file
	}
	if err := disk.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	if err := disk.Rename(d.Path(m.From), to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(disk.SyncDir(filepath.Dir(to)), disk.SyncDir(string(d)))
}

// Commit replaces several files of the home as one change: after a crash the
// next Lock finds all of the old or makes all of the new. The caller holds the
// lock. The contents pass through a journal, so they must not be bare secrets.
// Any moves are part of the change, and come first.
func (d Dir) Commit(files map[string][]byte, moves ...Move) error {
	text, err := json.Marshal(journal{Version: 1, Moves: moves, Files: files})
	if err != nil {
		return err
	}
	if err := WriteFile(d.Path(journalFile), text); err != nil {
		return err
	}
	return d.rollForward()
}

func (d Dir) rollForward() error {
	path := d.Path(journalFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var j journal
	if err := json.Unmarshal(text, &j); err != nil || j.Version != 1 {
		return fmt.Errorf("%s %w; if no later version wrote it, run `chit repair`", path, ErrJournal)
	}
	for _, m := range j.Moves {
		if err := d.move(m); err != nil {
			return err
		}
	}
	for name, content := range j.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%s names a file outside the home", path)
		}
		if err := MakeFile(Follow(d.Path(name)), content); err != nil {
			return err
		}
	}
	if err := disk.Remove(path); err != nil {
		return err
	}
	return disk.SyncDir(string(d))
}
