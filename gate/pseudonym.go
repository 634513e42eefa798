package gate

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/sig"
)

const (
	pseudonymFile   = homedir.PseudonymFile
	pseudonymHeader = "chit pseudonym key 1\n"
)

// Pseudonyms hide who is in a log from those who are handed it. They are keyed
// by a secret that stays in the home, so a name cannot be found by guessing.
type Pseudonyms struct {
	// A function, so that no format verb can print the key.
	key func() []byte
}

// LoadPseudonyms reads a home's key.
func LoadPseudonyms(dir string) (*Pseudonyms, error) {
	path := homedir.Dir(dir).Path(pseudonymFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; `chit doctor` says how to fix it", err)
	} else if err != nil {
		missing := fmt.Errorf("%w; restore it, or run `chit policy seal`, which makes another and ends all grants", err)
		return nil, cmp.Or(homedir.CheckNotAway(path), missing)
	}
	info, err := os.Stat(path)
	if err != nil || info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		return nil, fmt.Errorf("others can read %s; run chmod 600 on it", path)
	}
	key := make([]byte, 32)
	if !sig.DecodeHex(key, bytes.TrimPrefix(bytes.TrimSpace(text), []byte(pseudonymHeader))) {
		return nil, fmt.Errorf("%s is damaged; restore it, or remove it and run `chit policy seal`", path)
	}
	return &Pseudonyms{func() []byte { return key }}, nil
}

func ensurePseudonyms(dir homedir.Dir) (*Pseudonyms, error) {
	if !homedir.Exists(dir.Path(pseudonymFile)) {
		var key [32]byte
		_, _ = rand.Read(key[:]) // it never fails
		if err := homedir.WriteFile(dir.Path(pseudonymFile), fmt.Appendf(nil, "%s%x\n", pseudonymHeader, key)); err != nil {
			return nil, err
		}
	}
	return LoadPseudonyms(string(dir))
}

// A tag is a keyed hash, cut to a length at which collisions are out of reach without the key.
type tag [12]byte

func (p *Pseudonyms) tag(parts ...string) tag {
	mac := hmac.New(sha256.New, p.key())
	text := make([]byte, 0, 256)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	mac.Write(text)
	return tag(mac.Sum(text[:0]))
}

// Of is the pseudonym of a name of some class, such as "session".
func (p *Pseudonyms) Of(class, name string) string {
	if name == "" {
		return ""
	}
	t := p.tag(class, name)
	return hex.EncodeToString(t[:])
}

func (p *Pseudonyms) id() string { return p.Of("key", "id") }

// Session is a session's name in the log.
func (p *Pseudonyms) Session(name string) string { return p.Of("session", name) }

// Sender is a sender's name in the log and the sealed policy.
func (p *Pseudonyms) Sender(name string) string {
	if name == "" || name == policy.LocalSender {
		return policy.LocalSender
	}
	return p.Of("sender", name)
}

// Counterparty is a payee's name in the log. Spellings that differ in case or spacing share a limit.
func (p *Pseudonyms) Counterparty(name string) string {
	return p.Of("counterparty", facts.Payee(name))
}

// pseudonymise gives a draft as it is sealed, with pseudonyms for its senders.
func (p *Pseudonyms) pseudonymise(draft *policy.Policy) policy.Policy {
	return draft.RenameSenders(p.Sender)
}
