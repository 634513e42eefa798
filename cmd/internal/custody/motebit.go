package custody

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/split"
)

// MotebitIterations is Motebit's default cost for a passphrase. Its files do not record the cost.
const MotebitIterations = 600_000

// A MotebitHome is what Motebit's configuration folder says of its identity.
type MotebitHome struct {
	ID, DeviceID string
	IdentityFile string // its text, which a restored configuration carries
	Key          Key
}

type motebitConfig struct {
	ID           string       `json:"motebit_id"`
	DeviceID     string       `json:"device_id"`
	PublicKey    identity.Key `json:"device_public_key"`
	IdentityFile string       `json:"_identity_file"`
	Seed         string       `json:"cli_private_key"`
	Encrypted    *struct {
		Ciphertext hexBytes `json:"ciphertext"`
		Nonce      hexBytes `json:"nonce"`
		Tag        hexBytes `json:"tag"`
		Salt       hexBytes `json:"salt"`
	} `json:"cli_encrypted_key"`
}

// ReadMotebit reads config.json in dir and, if the key is not there,
// dev-keyring.json. It asks for the passphrase only if the key is encrypted.
func ReadMotebit(dir string, iterations int, passphrase func() (Secret, error)) (*MotebitHome, error) {
	path := filepath.Join(dir, "config.json")
	var config motebitConfig
	text, err := split.ReadFile(path)
	if err == nil {
		err = decodeQuietly(path, text, &config)
	}
	if err != nil {
		return nil, err
	}
	if config.ID == "" || config.PublicKey == (identity.Key{}) {
		return nil, fmt.Errorf("%s lacks motebit_id or device_public_key", path)
	}
	seed := config.Seed
	if seed == "" && config.Encrypted == nil {
		path = filepath.Join(dir, "dev-keyring.json")
		seed, err = readDevKeyring(path)
	} else {
		_, err = ReadFile(path) // only now is it known to be secret, so its permissions count
		if err == nil && config.Encrypted != nil {
			seed, err = config.decrypt(path, iterations, passphrase)
		}
	}
	if err != nil {
		return nil, err
	}
	key, err := parseSeed(seed)
	if err != nil || key.public != config.PublicKey {
		return nil, fmt.Errorf("%s does not hold the key that device_public_key names", path)
	}
	return &MotebitHome{ID: config.ID, DeviceID: config.DeviceID, IdentityFile: config.IdentityFile, Key: key}, nil
}

func (c *motebitConfig) decrypt(path string, iterations int, ask func() (Secret, error)) (string, error) {
	passphrase, err := ask()
	if err != nil {
		return "", err
	}
	return trySpellings(passphrase, func(spelling Secret) (string, error) { return c.open(path, iterations, spelling) })
}

func (c *motebitConfig) open(path string, iterations int, passphrase Secret) (string, error) {
	e := c.Encrypted
	key, err := pbkdf2.Key(sha256.New, string(passphrase.Reveal()), e.Salt, iterations, 32)
	if err != nil {
		return "", err
	}
	seed, ok := openGCM(key, e.Nonce, e.Ciphertext, e.Tag)
	if !ok {
		return "", fmt.Errorf("%w for %s, or the file is damaged, or it was not made with %d iterations", ErrPassphrase, path, iterations)
	}
	return string(seed), nil
}

func readDevKeyring(path string) (string, error) {
	text, err := ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("config.json holds no key, and there is no %s", path)
	} else if err != nil {
		return "", err
	}
	var ring struct {
		Seed string `json:"device_private_key"`
	}
	err = decodeQuietly(path, text.Reveal(), &ring)
	return ring.Seed, err
}

// decodeQuietly keeps the decoder's error, which may quote a secret, to itself.
func decodeQuietly(path string, text []byte, into any) error {
	if json.Unmarshal(bytes.TrimSpace(text), into) != nil {
		return fmt.Errorf("%s is not the JSON that Motebit writes", path)
	}
	return nil
}

const gcmNonceSize, gcmTagSize = 12, 16

// newGCM takes a key of 32 bytes, with which neither call can fail.
func newGCM(key []byte) cipher.AEAD {
	block, _ := aes.NewCipher(key)
	gcm, _ := cipher.NewGCM(block)
	return gcm
}

func openGCM(key, nonce, ciphertext, tag []byte) ([]byte, bool) {
	if len(nonce) != gcmNonceSize || len(tag) != gcmTagSize {
		return nil, false
	}
	plain, err := newGCM(key).Open(nil, nonce, slices.Concat(ciphertext, tag), nil)
	return plain, err == nil
}
