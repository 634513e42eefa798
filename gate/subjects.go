package gate

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

// A subject's pseudonym is random, so only its record leads to it from the name, and no key can make it again.
// Records lie in 256 files, by the first byte of the name's hash. Each is a line of recordSize bytes, as is
// the header, so that one is erased in place: that needs no room on the disk, and a power cut cannot tear it.
const (
	subjectsDir    = "subjects"
	subjectsHeader = "chit subjects 1"
	recordSize     = 64
	// A record is "STATE HASH PSEUDONYM", filled up with spaces.
	hashDigits, pseudonymDigits = 32, 24

	inUse       = 'u'
	beingErased = 'e' // calls from now on get another pseudonym
)

// A subject is one name's place among a home's records.
type subject struct{ path, hash string }

// subjectIn takes spellings that differ in case or spacing for one name. The hash has no key, since any would
// lie beside it in the home, and losing it would leave people's data where no erasure could find it.
func subjectIn(dir homedir.Dir, name string) subject {
	sum := sha256.Sum256([]byte("chit subject\n" + facts.Payee(name)))
	hash := hex.EncodeToString(sum[:hashDigits/2])
	return subject{path: dir.Path(subjectsDir, hash[:2]), hash: hash}
}

func recordOf(text string) []byte { return fmt.Appendf(nil, "%-*s\n", recordSize-1, text) }

type subjectRecord struct {
	offset    int64
	state     byte
	pseudonym string
}

// read gives the subject's file, without a record that a crash cut short.
func (s subject) read() ([]byte, error) {
	text, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, homedir.CheckNotAway(s.path)
	}
	text = text[:len(text)-len(text)%recordSize]
	// Damage to the header spares the records, and must not stop an erasure. Another version must.
	version, known := bytes.CutPrefix(text, []byte(strings.TrimSuffix(subjectsHeader, "1")))
	if known && '2' <= version[0] && version[0] <= '9' {
		return nil, fmt.Errorf("%s is from a later release of chit; upgrade it", s.path)
	}
	return text, err
}

func (s subject) records(text []byte) iter.Seq[subjectRecord] {
	return func(yield func(subjectRecord) bool) {
		for offset := recordSize; offset < len(text); offset += recordSize {
			line := text[offset:]
			if string(line[2:2+hashDigits]) != s.hash {
				continue
			}
			pseudonym := string(line[3+hashDigits:][:pseudonymDigits])
			if isHex(pseudonym) && !yield(subjectRecord{int64(offset), line[0], pseudonym}) {
				return
			}
		}
	}
}

func (s subject) pseudonyms() (list []string, err error) {
	text, err := s.read()
	for r := range s.records(text) {
		list = append(list, r.pseudonym)
	}
	return list, err
}

// SubjectPseudonyms gives the pseudonyms by which a home's logs name a person. After an erasure there are none.
func SubjectPseudonyms(dir, name string) ([]string, error) {
	return subjectIn(homedir.Dir(dir), name).pseudonyms()
}

// pseudonym gives the one in use, making it durably if there is none. This and what follows need the home's lock.
func (s subject) pseudonym() (string, error) {
	text, err := s.read()
	if err != nil {
		return "", err
	}
	for r := range s.records(text) {
		if r.state == inUse {
			return r.pseudonym, nil
		}
	}
	var random [pseudonymDigits / 2]byte
	_, _ = rand.Read(random[:]) // it never fails
	pseudonym := hex.EncodeToString(random[:])
	record := recordOf(fmt.Sprintf("%c %s %s", inUse, s.hash, pseudonym))
	if len(text) > 0 {
		return pseudonym, s.write(record, int64(len(text)))
	}
	folder := filepath.Dir(s.path)
	if err := errors.Join(disk.MkdirAll(folder), disk.SyncDir(filepath.Dir(folder))); err != nil {
		return "", err
	}
	return pseudonym, homedir.WriteFile(s.path, append(recordOf(subjectsHeader), record...))
}

func (s subject) write(text []byte, offset int64) error {
	file, err := disk.Open(s.path, os.O_WRONLY)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(text, offset)
	if err == nil {
		err = file.SyncData()
	}
	return errors.Join(err, file.Close())
}

// retire keeps the subject's pseudonyms for finding its calls, but gives them to no more.
func (s subject) retire() error {
	text, err := s.read()
	for r := range s.records(text) {
		err = errors.Join(err, s.write([]byte{beingErased}, r.offset))
	}
	return err
}

// destroy blanks the records of those pseudonyms that are retired.
func (s subject) destroy(pseudonyms []string) error {
	text, err := s.read()
	for r := range s.records(text) {
		if r.state != inUse && slices.Contains(pseudonyms, r.pseudonym) {
			err = errors.Join(err, s.write(recordOf(""), r.offset))
		}
	}
	return err
}

// nameSubjects gives a call the pseudonyms of the people whom it is about.
func (c *call) nameSubjects(dir homedir.Dir) error {
	var pseudonyms []string
	for _, name := range c.subjects {
		pseudonym, err := subjectIn(dir, name).pseudonym()
		if err != nil {
			return fmt.Errorf("the subject's pseudonym cannot be stored: %w", err)
		}
		pseudonyms = append(pseudonyms, pseudonym)
	}
	c.Subject = strings.Join(slices.Compact(slices.Sorted(slices.Values(pseudonyms))), ",")
	return nil
}
