// Package buzz checks the evidence of two systems that sign with secp256k1
// keys. Buzz, a Nostr relay, has signed events, owner attestations and an audit
// chain. Oracle, an EVM trading agent, has capabilities, grants, action
// receipts and an audit log.
//
// Oracle took the "auth" array and the audit chain from Buzz and changed both,
// so neither accepts the other's. Here they are separate kinds, and a signature
// made for one never passes as the other.
//
// The package holds no key. Programs verify through package chit.
package buzz

import (
	"encoding/hex"
	"errors"
	"math/big"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// An Address names an EVM account. Its String method adds the EIP-55 checksum.
type Address = common.Address

// ParseAddress reads an address, and holds one in mixed case to its checksum.
// Its errors never repeat the text, which may be a key pasted by mistake.
func ParseAddress(text string) (Address, error) {
	address, ok := hexAddress(text)
	if !ok {
		return Address{}, errors.New("not 0x and 40 hex digits")
	}
	digits := text[2:]
	if digits != strings.ToLower(digits) && digits != strings.ToUpper(digits) && text != address.Hex() {
		return Address{}, errors.New("mistyped: its capitals do not match its EIP-55 checksum")
	}
	return address, nil
}

func hexAddress(text string) (Address, bool) {
	return common.HexToAddress(text), strings.HasPrefix(text, "0x") && common.IsHexAddress(text)
}

func lower(a Address) string { return "0x" + hex.EncodeToString(a[:]) }

// WalletHash is what a wallet signs for a message under EIP-191 (personal_sign).
func WalletHash(message string) []byte {
	return crypto.Keccak256([]byte("\x19Ethereum Signed Message:\n" + strconv.Itoa(len(message)) + message))
}

// Recover gives the account whose wallet signed message. A signature over
// another message gives another account, so always compare the result.
func Recover(message, signature string) (Address, error) {
	digits, prefixed := strings.CutPrefix(signature, "0x")
	rsv, err := hex.DecodeString(digits)
	switch {
	case !prefixed || err != nil || len(rsv) != 64 && len(rsv) != 65:
		return Address{}, errors.New("the signature is not 0x and 130 or 128 hex digits")
	case len(rsv) == 64: // EIP-2098 keeps v in the top bit of s
		rsv = append(rsv, rsv[32]>>7)
		rsv[32] &= 0x7f
	case rsv[64] >= 27:
		rsv[64] -= 27
	}
	// Anyone can turn a signature into its twin with a high s, so that one is refused.
	if !crypto.ValidateSignatureValues(rsv[64], new(big.Int).SetBytes(rsv[:32]), new(big.Int).SetBytes(rsv[32:64]), true) {
		return Address{}, errors.New("the signature's r, s or v is out of range")
	}
	key, err := crypto.SigToPub(WalletHash(message), rsv)
	if err != nil {
		return Address{}, errors.New("no key could have made the signature")
	}
	return crypto.PubkeyToAddress(*key), nil
}
