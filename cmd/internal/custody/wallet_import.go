package custody

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/crypto/scrypt"

	"github.com/chit/chit/internal/split"
)

// ImportWallet reads a key in hex, a geth keystore, Oracle's vault or a sealed
// wallet. It asks for the file's passphrase only if the file has one.
func ImportWallet(path string, passphrase func() (Secret, error)) (Wallet, error) {
	content, err := ReadFile(path)
	if err != nil {
		return Wallet{}, err
	}
	if bytes.HasPrefix(content.Reveal(), []byte("age-encryption.org/")) {
		secret, err := passphrase()
		if err != nil {
			return Wallet{}, err
		}
		return openWallet(path, secret)
	}
	w, err := importText(content.Reveal(), passphrase)
	if err != nil {
		return Wallet{}, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
}

// importText never passes on a parser's error, which could quote a key.
func importText(content []byte, passphrase func() (Secret, error)) (Wallet, error) {
	text, err := split.ReadText(bytes.NewReader(content))
	if err != nil {
		return Wallet{}, err
	}
	text = bytes.TrimSpace(text)
	if !bytes.HasPrefix(text, []byte("{")) {
		return parseWallet(text)
	}
	var open func(Secret) (Wallet, error)
	var vault oracleVault
	var store keystore
	switch {
	case json.Unmarshal(text, &vault, json.RejectUnknownMembers(true)) == nil && vault.Magic == "ORACLE-LOCAL-VAULT":
		open, err = vault.open, vault.prepare(text)
	case json.Unmarshal(text, &store, json.MatchCaseInsensitiveNames(true)) == nil && store.Version == 3:
		open, err = store.open, store.validate()
	default:
		err = errors.New("it is JSON, but neither a version 3 keystore nor Oracle's vault")
	}
	if err != nil {
		return Wallet{}, err
	}
	secret, err := passphrase()
	if err != nil {
		return Wallet{}, err
	}
	return trySpellings(secret, open)
}

// A keystore is a Web3 Secret Storage file. go-ethereum's own reader sets no
// limit on the work that a file may demand, and its imports slow every command's start.
type keystore struct {
	Version int    `json:"version"`
	Address string `json:"address"`
	Crypto  struct {
		Cipher       string   `json:"cipher"`
		Ciphertext   hexBytes `json:"ciphertext"`
		CipherParams struct {
			IV hexBytes `json:"iv"`
		} `json:"cipherparams"`
		KDF       string `json:"kdf"`
		KDFParams struct {
			N, R, P, C, DKLen int
			PRF               string
			Salt              hexBytes
		} `json:"kdfparams"`
		MAC hexBytes `json:"mac"`
	} `json:"crypto"`
}

type hexBytes []byte

func (b hexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, b), nil }

func (b *hexBytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}

func (k *keystore) validate() error {
	const maxRounds, maxBlocks = 10_000_000, 8 << maxWorkFactor
	c, p := &k.Crypto, &k.Crypto.KDFParams
	switch {
	case c.Cipher != "aes-128-ctr" || len(c.CipherParams.IV) != aes.BlockSize || p.DKLen != 32 || len(c.Ciphertext) > 32:
		return errors.New("the keystore's cipher is not the standard one")
	case c.KDF == "scrypt" && min(p.N, p.R, p.P) > 0 && p.N <= maxBlocks/p.R/p.P,
		c.KDF == "pbkdf2" && p.PRF == "hmac-sha256" && p.C > 0 && p.C <= maxRounds:
		return nil
	}
	return errors.New("the keystore's key derivation is unknown, or would cost more than 1 GiB or 10 million rounds")
}

func (k *keystore) open(passphrase Secret) (w Wallet, err error) {
	c, p := &k.Crypto, &k.Crypto.KDFParams
	var derived []byte
	if c.KDF == "scrypt" {
		derived, err = scrypt.Key(passphrase.Reveal(), p.Salt, p.N, p.R, p.P, p.DKLen)
	} else {
		derived, err = pbkdf2.Key(sha256.New, string(passphrase.Reveal()), p.Salt, p.C, p.DKLen)
	}
	if err != nil {
		return Wallet{}, err
	}
	if subtle.ConstantTimeCompare(crypto.Keccak256(derived[16:], c.Ciphertext), c.MAC) != 1 {
		return Wallet{}, ErrPassphrase
	}
	block, err := aes.NewCipher(derived[:16])
	if err != nil {
		return Wallet{}, err
	}
	// Early versions of geth dropped a key's leading zeros.
	key := make([]byte, 32)
	cipher.NewCTR(block, c.CipherParams.IV).XORKeyStream(key[32-len(c.Ciphertext):], c.Ciphertext)
	w, err = walletOf(crypto.ToECDSA(key))
	if err != nil {
		return Wallet{}, err
	}
	// The MAC leaves out the IV, so only the address shows damage to it.
	named := strings.TrimPrefix(k.Address, "0x")
	if named != "" && !strings.EqualFold(named, hex.EncodeToString(w.address[:])) {
		return Wallet{}, errors.New("the keystore is damaged: its key is not that of its address")
	}
	return w, nil
}

type oracleVault struct {
	Magic   string `json:"magic"`
	Version int    `json:"version"`
	KDF     struct {
		Name string `json:"name"`
		N    int    `json:"N"`
		R    int    `json:"r"`
		P    int    `json:"p"`
		Salt []byte `json:"salt"`
	} `json:"kdf"`
	Cipher struct {
		Name string `json:"name"`
		IV   []byte `json:"iv"`
	} `json:"cipher"`
	Meta       jsontext.Value `json:"meta"`
	Ciphertext []byte         `json:"ciphertext"`
	Tag        []byte         `json:"tag"`

	header jsontext.Value
}

// prepare checks the parameters, and keeps the associated data: the other members, compact and in the file's order.
func (v *oracleVault) prepare(text []byte) error {
	if v.Version != 1 || v.KDF.Name != "scrypt" || v.KDF.N != 1<<17 || v.KDF.R != 8 || v.KDF.P != 1 || len(v.KDF.Salt) != 32 ||
		v.Cipher.Name != "aes-256-gcm" || len(v.Cipher.IV) != 12 || len(v.Tag) != 16 {
		return errors.New("the vault's version, cipher or scrypt cost is not one that Oracle writes")
	}
	var parts struct {
		Ciphertext string         `json:"ciphertext"`
		Tag        string         `json:"tag"`
		Rest       jsontext.Value `json:",embed"`
	}
	if json.Unmarshal(text, &parts) != nil || parts.Rest.Compact() != nil {
		return errors.New("the vault is damaged")
	}
	v.header = parts.Rest
	return nil
}

func (v *oracleVault) open(passphrase Secret) (Wallet, error) {
	plain, err := v.decrypt(passphrase.Reveal())
	twice := encodeAgain(passphrase.Reveal())
	if err != nil && !bytes.Equal(twice, passphrase.Reveal()) {
		plain, err = v.decrypt(twice)
	}
	if err != nil {
		return Wallet{}, fmt.Errorf("%w, or the vault was changed", ErrPassphrase)
	}
	if !bytes.HasPrefix(plain, []byte("{")) {
		return parseWallet(plain)
	}
	var keys walletText
	if json.Unmarshal(plain, &keys) != nil || keys.EVM == "" {
		return Wallet{}, errors.New("the vault opens, but holds no EVM key")
	}
	return parseWallet([]byte(keys.EVM))
}

func (v *oracleVault) decrypt(passphrase []byte) ([]byte, error) {
	key, err := scrypt.Key(passphrase, v.KDF.Salt, v.KDF.N, v.KDF.R, v.KDF.P, 32)
	if err != nil {
		return nil, err
	}
	return newGCM(key).Open(nil, v.Cipher.IV, append(bytes.Clone(v.Ciphertext), v.Tag...), v.header)
}

// encodeAgain does what Oracle's prompt does: it reads each byte of UTF-8 as a character.
func encodeAgain(text []byte) (twice []byte) {
	for _, b := range text {
		twice = append(twice, string(rune(b))...)
	}
	return twice
}
