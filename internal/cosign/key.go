package cosign

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/oasisprotocol/curve25519-voi/curve"
	"golang.org/x/mod/sumdb/note"

	"github.com/chit/chit/internal/sig"
)

// The type bytes of c2sp.org/signed-note.
const (
	typeEd25519     = 1
	typeCosignature = 4
)

const (
	maxName         = 255
	fingerprintSize = 12
)

// A verifierKey is a verifier key, NAME+ID+BASE64, taken apart.
type verifierKey struct {
	name   string
	kind   byte
	public []byte
}

// parseVerifierKey never quotes its text, which may be a secret pasted by mistake.
func parseVerifierKey(text string) (verifierKey, error) {
	if strings.HasPrefix(text, "PRIVATE+KEY+") {
		return verifierKey{}, errors.New("that is a private key; give its verifier key")
	}
	name, rest, _ := strings.Cut(text, "+")
	id, encoded, _ := strings.Cut(rest, "+")
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(raw) < 2 || name == "" || len(name) > maxName {
		return verifierKey{}, errors.New("a verifier key has the form NAME+ID+BASE64")
	}
	s := verifierKey{name, raw[0], raw[1:]}
	if !strings.EqualFold(id, s.id()) {
		return verifierKey{}, errors.New("the verifier key's parts do not agree; copy it again, whole")
	}
	if len(s.public) == len(sig.Key{}) {
		point, err := curve.NewEdwardsPoint().SetCompressedY((*curve.CompressedEdwardsY)(s.public))
		if err != nil || point.IsSmallOrder() {
			return verifierKey{}, errors.New("the verifier key is not a usable Ed25519 key")
		}
	}
	return s, nil
}

func (s verifierKey) raw() []byte { return append([]byte{s.kind}, s.public...) }

func (s verifierKey) hash() uint32 {
	sum := sha256.Sum256(append([]byte(s.name+"\n"), s.raw()...))
	return binary.BigEndian.Uint32(sum[:])
}

func (s verifierKey) id() string { return fmt.Sprintf("%08x", s.hash()) }

func (s verifierKey) String() string {
	return s.name + "+" + s.id() + "+" + base64.StdEncoding.EncodeToString(s.raw())
}

// fingerprint names a key in file names. The id is too short for that, and the name is anybody's text.
func (s verifierKey) fingerprint() string {
	sum := sha256.Sum256(s.public)
	return hex.EncodeToString(sum[:fingerprintSize])
}

// IsFile recognises the name of a [Witness.File], a [Witness.RefusalFile] or a [LogKey.ProofFile].
func IsFile(name string) bool {
	party, rest, _ := strings.Cut(name, "-")
	fingerprint, kind, _ := strings.Cut(rest, ".")
	return len(fingerprint) == 2*fingerprintSize && strings.Trim(fingerprint, "0123456789abcdef") == "" &&
		(party == "witness" && (kind == "checkpoint" || kind == "refusal") || party == "fleet" && kind == "tlog-proof")
}

// A LogKey checks the checkpoints of one log: a gate's, or a fleet's. Its text
// form is the verifier key of c2sp.org/signed-note, named after the log's origin.
type LogKey struct {
	Origin string
	Public sig.Key
}

// ParseLogKey reads a verifier key.
func ParseLogKey(text string) (LogKey, error) {
	text = strings.TrimSpace(text)
	s, err := parseVerifierKey(text)
	if err != nil {
		return LogKey{}, err
	}
	if _, err := note.NewVerifier(text); err != nil {
		return LogKey{}, errors.New("that is not a log's Ed25519 key; it may be a witness's")
	}
	return LogKey{s.name, sig.Key(s.public)}, nil
}

func (k LogKey) verifierKey() verifierKey { return verifierKey{k.Origin, typeEd25519, k.Public[:]} }

func (k LogKey) String() string { return k.verifierKey().String() }

// Open reads a checkpoint of k's log, which k must have signed.
func (k LogKey) Open(signed []byte) (Head, error) {
	h, _, err := k.open(signed)
	return h, err
}

// Seal gives the checkpoint of a head, given k's signature of its text.
func (k LogKey) Seal(h Head, s sig.Signature) []byte {
	line := append(binary.BigEndian.AppendUint32(nil, k.verifierKey().hash()), s[:]...)
	return appendSignature(append(h.Append(nil), '\n'), note.Signature{Name: k.Origin, Base64: base64.StdEncoding.EncodeToString(line)})
}

func (k LogKey) open(signed []byte) (Head, note.Signature, error) {
	h, s, err := open(signed, strictVerifier(k))
	if err == nil && h.Origin != k.Origin {
		return Head{}, s, fmt.Errorf("the checkpoint is of %.80q, and the key is for %.80q", h.Origin, k.Origin)
	}
	return h, s, err
}

// strictVerifier is a note.Verifier that judges a signature as chit judges every other.
type strictVerifier LogKey

func (v strictVerifier) Name() string    { return v.Origin }
func (v strictVerifier) KeyHash() uint32 { return LogKey(v).verifierKey().hash() }

func (v strictVerifier) Verify(message, s []byte) bool {
	return len(s) == len(sig.Signature{}) && sig.Verify(v.Public, message, sig.Signature(s))
}
