package signer

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

// journalDir has a file for each payment, which is durable before any node sees a signature.
const journalDir = "payments"

// A Try is one signed transaction of a payment. It holds no signature, so it cannot be broadcast.
type Try struct {
	Hash     common.Hash   `json:"transaction_hash"`
	SignedAt int64         `json:"signed_at"`
	Evidence *evm.Evidence `json:"evidence"`

	Request     *evm.Request     `json:"-"`
	Transaction *evm.Transaction `json:"-"`
}

// tag names the try in the log without giving away its hash. No edited try has it.
func (t *Try) tag() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "chit evm try 1\n%x\n%q\n%q", t.Hash[:], t.Evidence.Salt, t.Evidence.Value))
	return fmt.Sprintf("%x", sum[:16])
}

func (t *Try) decode() (err error) {
	if t == nil || t.Evidence == nil {
		return errors.New("a try has no evidence")
	}
	t.Request, err = evm.ParseRequest([]byte(t.Evidence.Value))
	if err != nil {
		return err
	}
	t.Transaction, err = t.Request.Transaction()
	return err
}

// A journal is every try of one payment, oldest first.
type journal struct {
	Version int    `json:"version"`
	Tries   []*Try `json:"tries"`
	path    string
}

// journalName is the name of the file for a request's payment.
func journalName(r *evm.Request) (string, error) {
	payment, err := r.Payment()
	sum := sha256.Sum256([]byte(cmp.Or(payment, fmt.Sprintf("approval %s %s", r.From, r.Unsigned))))
	return fmt.Sprintf("%x.json", sum[:16]), err
}

func (s Store) journal(r *evm.Request) (*journal, error) {
	name, err := journalName(r)
	if err != nil {
		return nil, err
	}
	return s.readJournal(name)
}

func (s Store) readJournal(name string) (*journal, error) {
	j := &journal{Version: 1, path: filepath.Join(s.Path(journalDir), name)}
	text, err := os.ReadFile(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	} else if err != nil {
		return nil, err
	}
	j.Version = 0
	if json.Unmarshal(text, j) != nil || j.Version != 1 || slices.ContainsFunc(j.Tries, func(t *Try) bool { return t.decode() != nil }) {
		return nil, fmt.Errorf("%s is damaged, or is from another version of chit; restore it, or move it away", j.path)
	}
	return j, nil
}

// save writes the journal with these tries.
func (j *journal) save(tries []*Try) error {
	if len(tries) == 0 {
		return homedir.Remove(j.path)
	}
	text, err := json.Marshal(journal{Version: 1, Tries: tries})
	if err != nil {
		return err
	}
	folder := filepath.Dir(j.path)
	return errors.Join(homedir.MakeFile(j.path, text), disk.SyncDir(filepath.Dir(folder)))
}

// FilesOf gives the files with a try whose evidence is for one of some entries, which are named as in an approval or a receipt.
func (s Store) FilesOf(isChosen func(entryID string) bool) (paths []string) {
	tries, _ := s.Tries() // `chit tx list` tells of a damaged file
	for _, try := range tries {
		record, _ := canon.Parse(try.Evidence.Record)
		name, _ := journalName(try.Request)
		if isChosen(cmp.Or(record.Text("run_id"), record.Text("task_id"))) {
			paths = append(paths, filepath.Join(s.Path(journalDir), name))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Tries lists what the signer may have broadcast, oldest first and each hash once.
// With an error it still gives all that it could read.
func (s Store) Tries() (tries []*Try, err error) {
	files, err := homedir.List(s.Path(journalDir))
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		j, failure := s.readJournal(file.Name())
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		for i, try := range j.Tries {
			if !slices.ContainsFunc(j.Tries[i+1:], func(later *Try) bool { return later.Hash == try.Hash }) {
				tries = append(tries, try)
			}
		}
	}
	slices.SortStableFunc(tries, func(a, b *Try) int { return cmp.Compare(a.SignedAt, b.SignedAt) })
	return tries, err
}
