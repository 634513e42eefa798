package gate

import (
	"bytes"
	"encoding/hex"
	"os"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// A waiting call has a private file, named by a keyed hash of the call and by
// its approval's id. It holds a header line, the salt on a line, and the exact
// call encrypted to the owner, who must see all of what is to be approved. It
// is not synced: if it is lost, the call simply asks again.
const (
	waitingDir    = "waiting"
	waitingHeader = "chit waiting 1\n"
)

type waitingFiles struct {
	ids   map[string]string // the approval's id, by the call's tag
	stale bool              // another process may have changed the folder
}

func (w *waitingFiles) list(dir homedir.Dir) {
	if w.ids != nil && !w.stale {
		return
	}
	w.ids, w.stale = map[string]string{}, false
	entries, _ := os.ReadDir(dir.Path(waitingDir))
	for _, entry := range entries {
		call, id, _ := strings.Cut(entry.Name(), "-")
		w.ids[call] = id
	}
}

func (w *waitingFiles) path(dir homedir.Dir, call string) string {
	return dir.Path(waitingDir, call+"-"+w.ids[call])
}

func (w *waitingFiles) read(dir homedir.Dir, call string) (salt string, encrypted []byte) {
	text, _ := os.ReadFile(w.path(dir, call))
	text, known := bytes.CutPrefix(text, []byte(waitingHeader))
	line, rest, whole := bytes.Cut(text, []byte("\n"))
	if known && whole {
		return string(line), rest
	}
	return "", nil
}

func (w *waitingFiles) find(dir homedir.Dir, call tag) (id, salt string) {
	w.list(dir)
	name := hex.EncodeToString(call[:])
	if w.ids[name] != "" {
		salt, _ = w.read(dir, name)
	}
	if salt == "" {
		return "", ""
	}
	return w.ids[name], salt
}

func (w *waitingFiles) add(cfg *config, c *call) (err error) {
	var encrypted []byte
	if c.Sensitivity != identity.Secret {
		encrypted, err = payload.Seal(cfg.recipient, c.exact)
		if err != nil {
			return err
		}
	}
	callTag := c.waitingTag(cfg)
	name := hex.EncodeToString(callTag[:])
	w.list(cfg.dir)
	if len(w.ids) == 0 {
		if err := disk.MkdirAll(cfg.dir.Path(waitingDir)); err != nil {
			return err
		}
	}
	w.remove(cfg.dir, name)
	w.ids[name] = c.Approval
	return disk.WriteFile(w.path(cfg.dir, name), append([]byte(waitingHeader+c.exact.Salt+"\n"), encrypted...))
}

func (w *waitingFiles) remove(dir homedir.Dir, call string) {
	if _, ok := w.ids[call]; ok {
		_ = disk.Remove(w.path(dir, call))
		delete(w.ids, call)
	}
}

// forget removes the files of the waiting calls that gone picks.
func (w *waitingFiles) forget(dir homedir.Dir, s *governance.State, gone func(*governance.Waiting) bool) {
	w.list(dir)
	for call, id := range w.ids {
		if waiting := s.Waiting[id]; waiting == nil || gone(waiting) {
			w.remove(dir, call)
		}
	}
}

// sweep removes the files of calls that are used or expired.
func (w *waitingFiles) sweep(dir homedir.Dir, s *governance.State) {
	w.list(dir)
	if len(w.ids) != len(s.Waiting) {
		w.forget(dir, s, func(*governance.Waiting) bool { return false })
	}
}
