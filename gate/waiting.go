package gate

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// A waiting call has a private file, named by its approval's id. It holds a header line, a keyed
// hash of the call and the salt, each on a line, and the exact call encrypted to the owner and any
// console, since an approver must see all of it. A second file, named by that hash, holds the id.
// Neither is synced: if one is lost, the call simply asks again.
const (
	waitingDir     = "waiting"
	waitingTagsDir = "waiting/by-call"
	waitingHeader  = "chit waiting 2\n"
	// In version 1 there was one file, named "HASH-ID", without the hash in it.
	waitingHeaderV1 = "chit waiting 1\n"
)

// fewWaiting is how many calls may wait for a starting gate still to look through their folder.
const fewWaiting = 16

type waitingFile struct {
	tag, salt string
	encrypted []byte
}

func isHex(name string) bool {
	_, err := hex.DecodeString(name)
	return err == nil && name != ""
}

// readWaiting gives nil for a file that is missing or damaged.
func readWaiting(dir homedir.Dir, approval string) *waitingFile {
	if !isHex(approval) {
		return nil
	}
	text, _ := os.ReadFile(dir.Path(waitingDir, approval))
	text, known := bytes.CutPrefix(text, []byte(waitingHeader))
	lines := bytes.SplitN(text, []byte("\n"), 3)
	if !known || len(lines) < 3 || !isHex(string(lines[0])) {
		return nil
	}
	return &waitingFile{tag: string(lines[0]), salt: string(lines[1]), encrypted: lines[2]}
}

func (f *waitingFile) write(dir homedir.Dir, approval string) error {
	text := append([]byte(waitingHeader+f.tag+"\n"+f.salt+"\n"), f.encrypted...)
	err := disk.WriteFile(dir.Path(waitingTagsDir, f.tag), []byte(approval))
	if errors.Is(err, fs.ErrNotExist) && disk.MkdirAll(dir.Path(waitingTagsDir)) == nil {
		err = disk.WriteFile(dir.Path(waitingTagsDir, f.tag), []byte(approval))
	}
	if err != nil {
		return err
	}
	return disk.WriteFile(dir.Path(waitingDir, approval), text)
}

func approvalOfTag(dir homedir.Dir, tag string) string {
	approval, _ := os.ReadFile(dir.Path(waitingTagsDir, tag))
	return string(approval)
}

func findWaitingFile(dir homedir.Dir, call tag) (approval, salt string) {
	name := hex.EncodeToString(call[:])
	approval = approvalOfTag(dir, name)
	if f := readWaiting(dir, approval); f != nil && f.tag == name {
		return approval, f.salt
	}
	return "", ""
}

// waitingReaders are the owner and, if the sealed policy names one, the console.
func (cfg *config) waitingReaders() age.Recipient {
	if q := cfg.gov.Quorum; q != nil && q.Console != nil {
		return withConsole{cfg.recipient, q.Console.Key}
	}
	return cfg.recipient
}

type withConsole struct {
	owner   age.Recipient
	console string
}

func (r withConsole) Wrap(fileKey []byte) ([]*age.Stanza, error) {
	console, err := age.ParseX25519Recipient(r.console)
	if err != nil {
		return nil, fmt.Errorf("the console's key in the policy: %w", err)
	}
	first, ownerErr := r.owner.Wrap(fileKey)
	second, err := console.Wrap(fileKey)
	return append(first, second...), errors.Join(ownerErr, err)
}

func addWaitingFile(cfg *config, c *call) (err error) {
	callTag := c.waitingTag(cfg)
	f := &waitingFile{tag: hex.EncodeToString(callTag[:]), salt: c.exact.Salt}
	if c.Sensitivity != identity.Secret {
		f.encrypted, err = payload.Seal(cfg.waitingReaders(), c.exact)
		if err != nil {
			return err
		}
	}
	return f.write(cfg.dir, c.Approval)
}

func removeWaitingFile(dir homedir.Dir, approval string) {
	if f := readWaiting(dir, approval); f != nil && approvalOfTag(dir, f.tag) == approval {
		_ = disk.Remove(dir.Path(waitingTagsDir, f.tag))
	}
	if isHex(approval) {
		_ = disk.Remove(dir.Path(waitingDir, approval))
	}
}

// forgetWaiting removes the files of the waiting calls that gone picks, and all that belong to none.
func forgetWaiting(dir homedir.Dir, s *governance.State, gone func(*governance.Waiting) bool) {
	isKept := func(approval string) bool {
		w := s.Waiting(approval)
		return s.Err() != nil || w != nil && !gone(w)
	}
	files, _ := os.ReadDir(dir.Path(waitingDir))
	for _, file := range files {
		_, approval := splitWaitingName(file.Name())
		if !file.IsDir() && !isKept(approval) {
			_ = disk.Remove(dir.Path(waitingDir, file.Name()))
		}
	}
	tags, _ := os.ReadDir(dir.Path(waitingTagsDir))
	for _, file := range tags {
		if !isKept(approvalOfTag(dir, file.Name())) {
			_ = disk.Remove(dir.Path(waitingTagsDir, file.Name()))
		}
	}
}

// forgetWaitingBefore removes the files that were written before a time, for when no state says which calls still wait.
func forgetWaitingBefore(dir homedir.Dir, cutoff time.Time) {
	for _, folder := range []string{waitingDir, waitingTagsDir} {
		files, _ := os.ReadDir(dir.Path(folder))
		for _, file := range files {
			if info, err := file.Info(); err == nil && !file.IsDir() && info.ModTime().Before(cutoff) {
				_ = disk.Remove(dir.Path(folder, file.Name()))
			}
		}
	}
}

// splitWaitingName gives a tag only for a file of version 1.
func splitWaitingName(name string) (tag, approval string) {
	if tag, approval, found := strings.Cut(name, "-"); found {
		return tag, approval
	}
	return "", name
}

// renameWaitingFiles brings files of version 1 to version 2. The folder of tags appears last, so it is done once.
func renameWaitingFiles(dir homedir.Dir) {
	if homedir.Exists(dir.Path(waitingTagsDir)) {
		return
	}
	files, _ := os.ReadDir(dir.Path(waitingDir))
	staged := dir.Path(waitingTagsDir + ".next")
	if len(files) == 0 || disk.MkdirAll(staged) != nil {
		return
	}
	for _, file := range files {
		tag, approval := splitWaitingName(file.Name())
		old := dir.Path(waitingDir, file.Name())
		text, _ := os.ReadFile(old)
		rest, known := bytes.CutPrefix(text, []byte(waitingHeaderV1))
		if !known || !isHex(tag) || !isHex(approval) {
			continue
		}
		err := errors.Join(disk.WriteFile(filepath.Join(staged, tag), []byte(approval)),
			disk.WriteFile(dir.Path(waitingDir, approval), append([]byte(waitingHeader+tag+"\n"), rest...)))
		if err != nil || disk.Remove(old) != nil {
			return
		}
	}
	_ = disk.Rename(staged, dir.Path(waitingTagsDir))
}

// waitingFiles removes the files of calls as they stop waiting.
type waitingFiles struct {
	ended []string // approval ids, since the last sweep
	swept bool     // since the log was opened
}

func (w *waitingFiles) noteEnd(approval string) { w.ended = append(w.ended, approval) }

// sweep removes the files of calls that are used or expired. What a crash leaves in a full folder waits for Retain.
func (w *waitingFiles) sweep(dir homedir.Dir, s *governance.State) {
	for _, approval := range w.ended {
		if s.Waiting(approval) == nil {
			removeWaitingFile(dir, approval)
		}
	}
	if !w.swept && s.WaitingCount <= fewWaiting {
		forgetWaiting(dir, s, func(*governance.Waiting) bool { return false })
	}
	w.ended, w.swept = nil, true
}

// mayBeDenied reports whether the owner has denied a call that this one cannot be told from, because its
// files were erased or lost. Keeping enough to recognise that call would let its arguments be guessed.
func (c *call) mayBeDenied(cfg *config, s *governance.State, now int64) bool {
	for approval, w := range s.Denied(c.Sender, c.Tool, now) {
		f := readWaiting(cfg.dir, approval)
		if w.Amount == c.Amount && (f == nil || approvalOfTag(cfg.dir, f.tag) != approval) {
			return true
		}
	}
	return false
}
