// Package oracle holds the parts of Oracle's formats that package buzz, which
// verifies them, shares with the server that writes them: wallet signatures,
// the hash of an audit log's entry, and the records that hold grants.
package oracle

import (
	"encoding/hex"
	"errors"
	"math/big"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// CapabilityPrefix starts the text that an owner signs for a capability.
const CapabilityPrefix = "mad:agent-auth:"

// ParseAddress reads an address, and checks the EIP-55 checksum of one in mixed case.
// Its errors never repeat the text, which may be a key pasted by mistake.
func ParseAddress(text string) (common.Address, error) {
	address, ok := HexAddress(text)
	if !ok {
		return common.Address{}, errors.New("not 0x and 40 hex digits")
	}
	digits := text[2:]
	if digits != strings.ToLower(digits) && digits != strings.ToUpper(digits) && text != address.Hex() {
		return common.Address{}, errors.New("mistyped: its capitals do not match its EIP-55 checksum")
	}
	return address, nil
}

// HexAddress reads an address in any letter case, and ignores its checksum.
func HexAddress(text string) (common.Address, bool) {
	return common.HexToAddress(text), strings.HasPrefix(text, "0x") && common.IsHexAddress(text)
}

// Lower gives an address in lower case.
func Lower(a [20]byte) string { return "0x" + hex.EncodeToString(a[:]) }

// WalletHash is what a wallet signs for a message under EIP-191 (personal_sign).
func WalletHash(message string) []byte {
	return crypto.Keccak256([]byte("\x19Ethereum Signed Message:\n" + strconv.Itoa(len(message)) + message))
}

// Recover gives the account whose wallet signed message. A signature over
// another message gives another account, so always compare the result.
func Recover(message, signature string) (common.Address, error) {
	digits, prefixed := strings.CutPrefix(signature, "0x")
	rsv, err := hex.DecodeString(digits)
	switch {
	case !prefixed || err != nil || len(rsv) != 64 && len(rsv) != 65:
		return common.Address{}, errors.New("the signature is not 0x and 130 or 128 hex digits")
	case len(rsv) == 64: // EIP-2098 keeps v in the top bit of s
		rsv = append(rsv, rsv[32]>>7)
		rsv[32] &= 0x7f
	case rsv[64] >= 27:
		rsv[64] -= 27
	}
	// Anyone can turn a signature into a second valid one with a high s, so that one is refused.
	if !crypto.ValidateSignatureValues(rsv[64], new(big.Int).SetBytes(rsv[:32]), new(big.Int).SetBytes(rsv[32:64]), true) {
		return common.Address{}, errors.New("the signature's r, s or v is out of range")
	}
	key, err := crypto.SigToPub(WalletHash(message), rsv)
	if err != nil {
		return common.Address{}, errors.New("no key could have made the signature")
	}
	return crypto.PubkeyToAddress(*key), nil
}
