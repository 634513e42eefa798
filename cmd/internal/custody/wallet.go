package custody

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
)

// A Wallet is the secp256k1 key of one EVM account.
type Wallet struct {
	hidden
	address evm.Address
	private func() *ecdsa.PrivateKey
}

// Wallet derives one of an owner's accounts, so that the recovery seed alone gives it again.
// About one in 2^128 is no secp256k1 key, and fails.
func (k Key) Wallet(account uint32) (Wallet, error) {
	scalar, err := hkdf.Key(sha256.New, k.private().Seed(), nil, fmt.Sprint("chit/evm-key/v1/", account), 32)
	if err != nil {
		return Wallet{}, err
	}
	return walletOf(crypto.ToECDSA(scalar))
}

func walletOf(key *ecdsa.PrivateKey, err error) (Wallet, error) {
	if err != nil {
		return Wallet{}, errors.New("it is not a secp256k1 private key")
	}
	address := evm.Address(crypto.PubkeyToAddress(key.PublicKey))
	return Wallet{address: address, private: func() *ecdsa.PrivateKey { return key }}, nil
}

func parseWallet(text []byte) (Wallet, error) {
	key, err := hex.AppendDecode(nil, bytes.TrimPrefix(bytes.ToLower(bytes.TrimSpace(text)), []byte("0x")))
	if err != nil || len(key) != 32 {
		return Wallet{}, errors.New("a key is 64 hex digits, with or without 0x")
	}
	return walletOf(crypto.ToECDSA(key))
}

// Address is the account's address.
func (w Wallet) Address() evm.Address { return w.address }

// SignTransaction signs the Keccak-256 hash of an unsigned transaction, and gives r, s and the parity.
func (w Wallet) SignTransaction(unsigned []byte) ([65]byte, error) {
	signature, err := crypto.Sign(crypto.Keccak256(unsigned), w.private())
	if err != nil {
		return [65]byte{}, err
	}
	return [65]byte(signature), nil
}

// walletText is the JSON inside a sealed wallet.
type walletText struct {
	Version int    `json:"version"`
	EVM     string `json:"evm"`
}

// seal writes the key to an age file under a passphrase.
func (w Wallet) seal(path string, passphrase Secret) error {
	text, err := json.Marshal(walletText{1, hex.EncodeToString(crypto.FromECDSA(w.private()))})
	if err != nil {
		return err
	}
	return Seal(path, passphrase, NewSecret(text))
}

// openWallet reads a file that seal wrote.
func openWallet(path string, passphrase Secret) (Wallet, error) {
	content, err := Unseal(path, passphrase)
	if err != nil {
		return Wallet{}, err
	}
	var text walletText
	if json.Unmarshal(content.Reveal(), &text) != nil || text.Version != 1 || text.EVM == "" {
		return Wallet{}, fmt.Errorf("%s opens, but holds no EVM key that this version of chit can read", path)
	}
	return parseWallet([]byte(text.EVM))
}

// SealWallet seals a key under the vault's passphrase.
func (v *Vault) SealWallet(path string, w Wallet) error { return w.seal(path, v.passphrase) }

// OpenWallet opens a key with the vault's passphrase, which shows that both are one owner's.
func (v *Vault) OpenWallet(path string) (Wallet, error) { return openWallet(path, v.passphrase) }
