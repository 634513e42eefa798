package gate

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

// callMark is enough of a hash to tell one call, or one payload, from all others.
func callMark(hash string) string { return strings.Clone(hash[:min(len(hash), 24)]) }

// A choice is the calls that an Erasure takes, in the terms of logs and payloads.
type choice struct {
	session     string // its pseudonym
	sessionName string // as a payload holds it
	subjects    []string
	marks       map[string]bool // of the calls' hashes, and of the payloads of entries in damaged logs
	// transactions are by their requests' pseudonyms. Each is decided twice, to be signed and to be broadcast, with the same arguments.
	transactions map[string]bool
}

func newChoice() *choice { return &choice{marks: map[string]bool{}, transactions: map[string]bool{}} }

func (c *choice) isSubject(pseudonyms string) bool {
	return slices.ContainsFunc(c.subjects, func(p string) bool { return strings.Contains(pseudonyms, p) })
}

// takesEntry must see a log's entries in order, since only a decision names its subject.
func (c *choice) takesEntry(e *audit.Entry) bool {
	if _, hasPayload := e.Sensitivity(); !hasPayload {
		return false
	}
	about := e.About()
	if e.Call != nil && (c.isSubject(e.Call.Subject) || e.Call.EVM != nil && c.transactions[e.Call.EVM.Request]) {
		c.marks[callMark(about.ArgsHash)] = true
	}
	return c.marks[callMark(about.ArgsHash)] || c.session != "" && about.Session == c.session
}

// takesPayload judges a payload whose entry is not known.
func (c *choice) takesPayload(p *payload.Payload) bool {
	inSession := p.Session != "" && p.Session == c.sessionName || p.InSession != "" && p.InSession == c.session
	if !c.marks[p.Call] && !c.marks[callMark(p.Hash())] && !c.isSubject(p.Subject) && !inSession {
		return false
	}
	if p.Call != "" {
		c.marks[p.Call] = true
	}
	return true
}

const allEntries = math.MaxInt64

// logTargets are the entries of one log whose payloads are to go.
type logTargets struct {
	folder  homedir.Dir
	entries []int64 // in order
	// known is how many entries were judged. Any later payload must be opened to be judged.
	known int64
	// found counts the entries that were chosen, even where their numbers cannot be trusted.
	found   int
	damaged bool
	stored  storedCalls // among the entries; none are known of a damaged log
}

func justEntries(folder homedir.Dir, entries []int64) *logTargets {
	return &logTargets{folder: folder, entries: slices.Compact(slices.Sorted(slices.Values(entries))), known: allEntries}
}

func (t *logTargets) has(index int64) bool { return t.count(index, index) > 0 }

func (t *logTargets) count(first, last int64) int64 {
	from, _ := slices.BinarySearch(t.entries, first)
	until, _ := slices.BinarySearch(t.entries, last+1)
	return int64(until - from)
}

func (t *logTargets) mayHold(first, last int64) bool {
	return last >= t.known || t.count(first, last) > 0
}

// Find reads every log of the home, and counts the entries whose payloads would go. It changes nothing.
// It fails if the home knows nothing of what was named. A damaged log is read as far as its lines allow.
func (x *Erasure) Find() (entries int, err error) {
	dir := homedir.Dir(x.Dir)
	x.chosen, x.logs = *newChoice(), nil
	if _, retired := dir.HomeOfRetired(); retired {
		return x.findRetired(dir)
	}
	names, err := LoadPseudonyms(x.Dir)
	if err != nil {
		return 0, noHome(dir, err)
	}
	x.chosen.session, x.chosen.sessionName = names.Session(x.Session), redact.Text(x.Session, redact.All)
	if x.Subject != "" {
		if x.chosen.subjects, err = SubjectPseudonyms(x.Dir, x.Subject); err != nil {
			return 0, err
		}
	}
	if err := x.chosen.addEntries(dir, x.Entries); err != nil {
		return 0, err
	}
	var logs []*logTargets
	folders, unreached := logFolders(dir)
	mayBeMore := len(x.chosen.subjects) > 0 || unreached != nil
	for _, folder := range folders {
		log := x.read(folder, names)
		logs, entries = append(logs, log), entries+log.found
		mayBeMore = mayBeMore || x.Session != "" && log.known == 0 && homedir.Exists(folder.Path(payload.Dir))
	}
	switch {
	case entries > 0 || mayBeMore:
		x.logs, x.unreached = logs, unreached
		return entries, nil
	case x.Subject != "":
		return 0, errors.New("no call in the home is about that subject; it may have been erased already, or no rule names it")
	}
	return 0, fmt.Errorf("no log of the home has a call in session %q; names must match exactly", x.Session)
}

// findRetired goes by the files of payloads alone.
func (x *Erasure) findRetired(folder homedir.Dir) (entries int, err error) {
	if x.Session != "" || x.Subject != "" {
		return 0, errors.New("a session or a subject is erased from every log of the home; name only entries with a retired log")
	}
	log := justEntries(folder, x.Entries)
	missing := slices.Clone(log.entries)
	buckets, err := store.AllBuckets(folder)
	if err != nil {
		return 0, err
	}
	for _, bucket := range buckets {
		if !log.mayHold(bucket.First, bucket.Last()) {
			continue
		}
		for f, err := range bucket.Frames(folder) {
			if err != nil {
				return 0, err
			}
			missing = slices.DeleteFunc(missing, func(index int64) bool { return f.First <= index && index <= f.Last })
		}
	}
	if len(missing) > 0 {
		return 0, fmt.Errorf("%s holds no payload of entry %d", folder, missing[0])
	}
	x.logs = []*logTargets{log}
	return len(log.entries), nil
}

// catchUp finds again if the home has gained a call, a log or a pseudonym since Find.
func (x *Erasure) catchUp() error {
	dir := homedir.Dir(x.Dir)
	subjects, _ := subjectIn(dir, x.Subject).pseudonyms()
	c, err := audit.ReadCheckpoint(os.DirFS(dir.Path(logfile.Dir)), logfile.CheckpointFile)
	grew := err != nil || c.Size != x.logs[len(x.logs)-1].known
	folders, unreached := logFolders(dir)
	if len(x.Entries) > 0 && len(folders) > len(x.logs) { // a repair or a new log uses indexes again
		return errors.New("a log was retired meanwhile, so those entries may now be other calls; nothing was erased: look them up again")
	}
	if grew || len(folders) != len(x.logs) || unreached != nil || x.unreached != nil || !slices.Equal(subjects, x.chosen.subjects) {
		_, err := x.Find()
		return err
	}
	return nil
}

// addEntries chooses the calls of some entries of the home's own log.
func (c *choice) addEntries(dir homedir.Dir, entries []int64) error {
	if len(entries) == 0 {
		return nil
	}
	log, err := audit.NewProver(audit.Folder(dir.Path(homedir.LogDir)))
	if log == nil { // that it was cut short must not stop the erasure
		return err
	}
	for _, index := range entries {
		e, err := entryAt(log, index)
		if err != nil {
			return err
		}
		if _, hasPayload := e.Sensitivity(); !hasPayload {
			return fmt.Errorf("entry %d is of type %s, which has no payload; only decisions and outcomes do", index, e.Type)
		}
		c.marks[callMark(e.About().ArgsHash)] = true
		if e.Outcome != nil {
			e, _ = entryAt(log, e.Outcome.Call) // damage there must not stop the erasure
		}
		if e != nil && e.Call != nil && e.Call.EVM != nil && e.Call.EVM.Request != "" {
			c.transactions[e.Call.EVM.Request] = true
		}
	}
	return nil
}

func entryAt(log *audit.Prover, index int64) (*audit.Entry, error) {
	line, err := log.Line(index)
	if err != nil {
		return nil, err
	}
	e, err := audit.ParseEntry(line, index)
	if err != nil {
		return nil, fmt.Errorf("entry %d: %w", index, err)
	}
	return e, nil
}

func (x *Erasure) read(folder homedir.Dir, names *Pseudonyms) *logTargets {
	log, otherKey := &logTargets{folder: folder, stored: storedCalls{}}, false
	visit := func(e *audit.Entry, s *governance.State) {
		taken := x.chosen.takesEntry(e)
		if taken {
			log.entries = append(log.entries, e.Index)
		}
		if taken || e.Call == nil {
			log.stored.visit(e, s)
		}
		otherKey = otherKey || e.Governance != nil && s.Governance.Pseudonyms != names.id()
	}
	summary, err := audit.Read(audit.Folder(folder.Path(homedir.LogDir)), audit.ReadOptions{Visit: visit, Progress: x.Progress})
	if err != nil {
		return &logTargets{folder: folder, found: x.readDamaged(folder), damaged: true}
	}
	log.found = len(log.entries)
	if !otherKey || x.Session == "" { // under another key, only a payload names its session
		log.known = summary.Checkpoint.Size
	}
	return log
}

// readDamaged chooses by their hashes from the lines that are intact, since damage may have shifted their numbers.
func (x *Erasure) readDamaged(folder homedir.Dir) (found int) {
	files := os.DirFS(folder.Path(homedir.LogDir))
	segments, _ := logfile.List(files) // the payloads are then judged by what they hold
	for _, segment := range segments {
		lines := logfile.NewReader(files, []logfile.Segment{segment}, logfile.Position{}, segment.First)
		for line, ok := lines.Next(); ok; line, ok = lines.Next() {
			if e, err := audit.ParseEntry(line.Text, 0); err == nil && x.chosen.takesEntry(e) {
				x.chosen.marks[callMark(e.PayloadHash())] = true
				found++
			}
		}
		lines.Close()
	}
	return found
}
