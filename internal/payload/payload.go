// Package payload keeps the arguments and results of calls, encrypted to the
// owner and apart from the log, which holds only their salted hashes. Erasing
// a payload takes its salt with it, so the hash leaves nothing to guess from.
package payload

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"filippo.io/age"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

// A Payload is what the log leaves out of one entry.
type Payload struct {
	Index int64  `json:"index"`
	Salt  string `json:"salt"`
	// Value is the arguments or the result, as JSON text whose numbers are exact.
	Value string `json:"value"`
	// Redacted means that secrets were taken out of Value, which then has a salt and a hash of its own.
	Redacted bool `json:"redacted,omitzero"`

	// The names behind the entry's pseudonyms, and where relative paths began. No hash covers them.
	Sender  string `json:"sender,omitzero"`
	Session string `json:"session,omitzero"`
	Dir     string `json:"dir,omitzero"`
	// Call is how the call's args_hash begins, Subject its pseudonyms of people, and InSession that of its session.
	// By them an erasure finds a payload whose entry is lost or damaged.
	Call      string `json:"call,omitzero"`
	Subject   string `json:"subject,omitzero"`
	InSession string `json:"in_session,omitzero"`
}

// NewSalt gives 128 random bits as hex.
func NewSalt() string {
	var salt [16]byte
	_, _ = rand.Read(salt[:]) // it never fails
	return hex.EncodeToString(salt[:])
}

// roomNeeded is about the size of the payload as JSON, whose escapes are escaped again.
func (p *Payload) roomNeeded() int { return len(p.Value) + len(p.Value)/4 + 256 }

// Hash is the SHA-256 of the canonical JSON of {salt, value}.
func (p *Payload) Hash() string {
	text := canon.AppendString(append(make([]byte, 0, p.roomNeeded()), `{"salt":`...), p.Salt)
	text = canon.AppendString(append(text, `,"value":`...), p.Value)
	sum := sha256.Sum256(append(text, '}'))
	return hex.EncodeToString(sum[:])
}

// Seal encrypts payloads, one to a line, as one age message.
func Seal(to age.Recipient, payloads ...*Payload) ([]byte, error) {
	var plain bytes.Buffer
	for _, p := range payloads {
		plain.Grow(p.roomNeeded())
		if err := json.MarshalWrite(&plain, p); err != nil {
			return nil, err
		}
		plain.WriteByte('\n')
	}
	m := begin(to)
	if m.err != nil {
		return nil, m.err
	}
	m.sealed.Grow(plain.Len() + plain.Len()/2048 + 32)
	_, err := m.body.Write(plain.Bytes())
	if err = errors.Join(err, m.body.Close()); err != nil {
		return nil, err
	}
	return m.sealed.Bytes(), nil
}

// ErrNoKey means that payloads were encrypted to a key that the vault does not hold.
var ErrNoKey = errors.New("it is encrypted to a key that the vault does not hold, as after a recovery without the old seed")

// Open undoes Seal.
func Open(sealed []byte, keys []age.Identity) ([]*Payload, error) {
	return open(bytes.NewReader(sealed), keys)
}

func open(sealed io.Reader, keys []age.Identity) (payloads []*Payload, err error) {
	plain, err := age.Decrypt(sealed, keys...)
	if _, unmatched := errors.AsType[*age.NoIdentityMatchError](err); unmatched {
		return nil, ErrNoKey
	} else if err != nil {
		return nil, err
	}
	for values := jsontext.NewDecoder(plain); ; {
		p := new(Payload)
		err := json.UnmarshalDecode(values, p)
		if errors.Is(err, io.EOF) {
			return payloads, nil
		} else if err != nil {
			return nil, err
		}
		payloads = append(payloads, p)
	}
}
