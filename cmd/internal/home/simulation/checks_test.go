package simulation

import (
	"bytes"
	"encoding/base64"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"filippo.io/age"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// checkAll holds the home to the model. It opens no gate, so it mends nothing that a fault left.
func (w *world) checkAll() {
	w.checkRestrictions()
	w.checkLogs()
	w.checkReceipts()
	w.checkData()
}

// checkRestrictions asks what the gate would say to each call that is forbidden.
func (w *world) checkRestrictions() {
	view, err := w.home.View(w.ctx)
	w.need(err)
	// Only an open gate notices a leap, and it does so before it decides.
	unseenLeap := w.wrongBy() > 0 && w.now().UnixMilli()-view.State.Clock > day.Milliseconds()
	probes := []*call{
		{tool: "post", session: sessions[0]},
		{tool: "search", sender: guest}, {tool: "admin", sender: guest}, {tool: "search", sender: stranger},
	}
	for medical := range w.model.medical {
		probes = append(probes, &call{tool: "post", sender: medical.sender, session: medical.session})
	}
	for _, probe := range probes {
		probe.person = people[0]
	}
	for _, c := range slices.Concat(probes, w.transactionProbes(), w.model.calls) {
		why := w.model.forbids(c, w.trueTime())
		if why == "" || unseenLeap {
			continue
		}
		answer, err := view.Explain(c.request(""), w.now(), nil)
		w.need(err)
		w.require(upholds(answer, why), restrictionsLast, "%s, yet %s %s would get %s", why, c.tool, c.marker, answer.Decision)
	}
}

func (w *world) logs() []string {
	retired, err := filepath.Glob(w.home.Dir.Path("retired", "*", homedir.LogDir))
	w.need(err)
	return append(retired, w.home.Dir.Path(homedir.LogDir))
}

// checkLogs replays every log of the home, and finds in them all that was acknowledged, and nothing that was refused.
func (w *world) checkLogs() {
	m := &w.model
	found := map[string]*audit.Entry{}
	hashes := map[string]bool{}
	for _, log := range w.logs() {
		visit := func(e *audit.Entry, _ *governance.State) {
			kept := *e
			if e.Call != nil {
				kept.Call = new(*e.Call)
			}
			found[string(e.Type)+" "+e.ID], hashes[e.Hash()] = &kept, true
		}
		summary, err := audit.Read(audit.Folder(log), audit.ReadOptions{Replay: true, Visit: visit})
		if m.damaged && log != w.home.Dir.Path(homedir.LogDir) {
			continue
		}
		w.require(err == nil, evidenceVerifies, "%s: %v", log, err)
		saysLost := false
		for _, problem := range summary.Unproven {
			saysLost = saysLost || problem.Code == "entries_lost"
			excused := problem.Code == "tail_torn" || problem.Code == "entries_lost" && m.lastLoss.Lost
			w.require(excused, evidenceVerifies, "%s is unproven: %s", log, problem)
		}
		w.require(saysLost || !m.lost || log != w.home.Dir.Path(homedir.LogDir), nothingIsLost, "the log does not show its loss")
	}
	for key, t := range m.told {
		e := found[key]
		switch {
		case t.failed:
			w.require(e == nil, answersAreLogged, "the caller of %s got an error, and the log holds it", key)
		case e == nil && m.lost:
			delete(m.told, key)
		case e == nil:
			w.require(false, nothingIsLost, "no log holds %s", key)
		case e.Call != nil:
			w.require(e.Index == t.answer.Index && e.Call.Result == t.answer.Result, answersAreLogged,
				"%s was told %+v, and entry %d holds %+v", key, t.answer, e.Index, e.Call.Result)
		}
	}
	for hash := range m.entries {
		w.require(hashes[hash] || m.lost, nothingIsLost, "no log holds entry %s any more", hash)
	}
	m.entries, m.lost = hashes, false
}

// checkReceipts verifies the latest receipts and certificates under the agent's identity file as it now is.
func (w *world) checkReceipts() {
	if w.model.misdated {
		return
	}
	agent, err := os.ReadFile(w.home.IdentityPath(home.RoleAgent))
	w.need(err)
	for _, r := range w.model.receipts[max(len(w.model.receipts)-3, 0):] {
		_, err := chit.Verify(r, chit.Options{Identities: [][]byte{agent}, At: w.now()})
		w.require(err == nil, evidenceVerifies, "%v: %s", err, r)
	}
}

func (w *world) checkData() {
	owner, err := w.home.Unlock(w.ctx)
	w.need(err)
	files := w.readableFiles(owner.Vault.Identities())
	var stored []byte
	for path := range files {
		if strings.Contains(path, "payloads") && filepath.Ext(path) == "" {
			stored = append(stored, w.wholeFrames(path, owner.Vault.Identities())...)
		}
	}
	for _, d := range w.model.data {
		for path, text := range files {
			w.require(!d.gone || !bytes.Contains(text, []byte(d.marker)), erasedIsGone, "%s holds %s", path, d.marker)
		}
		isStored := bytes.Contains(stored, []byte(d.marker))
		w.require(isStored || !d.kept || d.mayBeGone(w.trueTime()), nothingGoesEarly, "%s is gone", d.marker)
	}
}

// wholeFrames gives what chit's own reader finds in a file of payloads. To be somewhere in its bytes is not to be kept.
func (w *world) wholeFrames(path string, keys []age.Identity) (plain []byte) {
	content, err := os.ReadFile(w.folder + path)
	w.need(err)
	first, _ := strconv.ParseInt(filepath.Base(path), 10, 64)
	for frame, err := range (payload.Bucket{First: first}).Frames(bytes.NewReader(content), 0) {
		w.need(err)
		line, err := io.ReadAll(frame.Line)
		w.need(err)
		encoded := bytes.TrimSuffix(line[bytes.LastIndexByte(line, ' ')+1:], []byte("."))
		if message, err := base64.StdEncoding.AppendDecode(nil, encoded); err == nil {
			plain = append(plain, w.decrypt(message, keys)...)
		}
	}
	return plain
}

const ageHeader = "age-encryption.org/v1"

var encodedMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(base64.StdEncoding.EncodeToString([]byte(ageHeader)) + `[A-Za-z0-9+/=]*`)
})

// readableFiles gives all that the owner's keys can read in each file of the home, whatever its name and format.
func (w *world) readableFiles(keys []age.Identity) map[string][]byte {
	files := map[string][]byte{}
	w.need(filepath.WalkDir(string(w.home.Dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		readable := slices.Clip(content)
		if at := bytes.Index(content, []byte(ageHeader)); at >= 0 {
			readable = append(readable, w.decrypt(content[at:], keys)...)
		}
		for _, encoded := range encodedMessage().FindAll(content, -1) {
			message, _ := base64.StdEncoding.AppendDecode(nil, encoded)
			readable = append(readable, w.decrypt(message, keys)...)
		}
		files[strings.TrimPrefix(path, w.folder)] = readable
		return err
	}))
	return files
}

// decrypt gives nothing for a message that is torn, or is not to these keys.
func (w *world) decrypt(message []byte, keys []age.Identity) []byte {
	plain, known := w.decrypted[string(message)]
	if known && w.keyCount == len(keys) {
		return plain
	}
	if w.keyCount != len(keys) {
		w.decrypted, w.keyCount = map[string][]byte{}, len(keys)
	}
	if r, err := age.Decrypt(bytes.NewReader(message), keys...); err == nil {
		plain, _ = io.ReadAll(r)
	}
	w.decrypted[string(message)] = plain
	return plain
}
