package custody

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"strings"

	"github.com/chit/chit/identity"
)

// An Offer is the X25519 public key to which a new device wants a key sent.
type Offer struct {
	PublicKey hexBytes `json:"x25519_pubkey"`
}

// NewOffer makes an offer, and the secret that opens the answer to it.
func NewOffer() (Offer, Secret, error) {
	private, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return Offer{}, Secret{}, err
	}
	return Offer{private.PublicKey().Bytes()}, NewSecret(private.Bytes()), nil
}

// Code is the offer's pairing code: an 80-bit fingerprint, not a secret. A
// person carries it from one screen to the other, so that whoever swaps the
// offer on its way is not sent the key.
func (o Offer) Code() string {
	sum := sha256.Sum256(o.PublicKey)
	code := base32.StdEncoding.EncodeToString(sum[:10])
	return code[:4] + "-" + code[4:8] + "-" + code[8:12] + "-" + code[12:]
}

// HasCode reports whether a person has typed the offer's code.
func (o Offer) HasCode(typed string) bool {
	plain := strings.NewReplacer("-", "", " ", "", "0", "O", "1", "I", "8", "B")
	return strings.EqualFold(plain.Replace(typed), plain.Replace(o.Code()))
}

// A Transfer is a key on its way to another device, in Motebit's format.
type Transfer struct {
	Sender    hexBytes     `json:"x25519_pubkey"`
	Seed      hexBytes     `json:"encrypted_seed"`
	Nonce     hexBytes     `json:"nonce"`
	Tag       hexBytes     `json:"tag"`
	PublicKey identity.Key `json:"identity_pubkey_check"`
}

// Send encrypts k to an offer.
func (k Key) Send(to Offer) (Transfer, error) {
	own, secret, err := NewOffer()
	if err != nil {
		return Transfer{}, err
	}
	shared, err := transferKey(secret, to.PublicKey, to.Code())
	if err != nil {
		return Transfer{}, err
	}
	nonce := make([]byte, gcmNonceSize)
	_, _ = rand.Read(nonce) // it never fails
	sealed := newGCM(shared).Seal(nil, nonce, k.private().Seed(), nil)
	return Transfer{own.PublicKey, sealed[:ed25519.SeedSize], nonce, sealed[ed25519.SeedSize:], k.public}, nil
}

// Open decrypts a transfer with the secret and the code of the offer that it answers.
func (t Transfer) Open(secret Secret, code string) (Key, error) {
	shared, err := transferKey(secret, t.Sender, code)
	if err != nil {
		return Key{}, err
	}
	seed, ok := openGCM(shared, t.Nonce, t.Seed, t.Tag)
	if !ok || len(seed) != ed25519.SeedSize {
		return Key{}, errors.New("the transfer is damaged, or answers another request")
	}
	key := fromSeed(seed)
	if key.public != t.PublicKey {
		return Key{}, errors.New("the transfer holds another key than the one that it names")
	}
	return key, nil
}

func transferKey(secret Secret, peer []byte, code string) ([]byte, error) {
	private, err := ecdh.X25519().NewPrivateKey(secret.Reveal())
	if err != nil {
		return nil, err
	}
	var shared []byte
	public, err := ecdh.X25519().NewPublicKey(peer)
	if err == nil {
		shared, err = private.ECDH(public)
	}
	if err != nil {
		return nil, fmt.Errorf("x25519_pubkey is refused: %w", err)
	}
	salt := sha256.Sum256([]byte(strings.ToUpper(code)))
	return hkdf.Key(sha256.New, shared, salt[:], "motebit-key-transfer-v1", 32)
}
