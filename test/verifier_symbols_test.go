package test

import (
	"bytes"
	"debug/buildinfo"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// The names of a Go program's functions stay in it even when it is stripped.
// It does hold age, with which an auditor opens the payloads of a bundle.
func TestBuiltVerifierHoldsNoCustodyCode(t *testing.T) {
	path := chittest.Program(t, "chit-verify")
	verifier, everything := must.Read(t, path), must.Read(t, chittest.Program(t, "chit"))
	for _, symbol := range []string{
		"internal/custody.", "internal/cli.", "internal/serve.", "internal/buzzserver.",
		"zalando/go-keyring.", "net/http.(*Server)", "net/http.(*Client)",
	} {
		if !bytes.Contains(everything, []byte(symbol)) {
			t.Errorf("%s is not in chit either, so its absence shows nothing", symbol)
		}
		if bytes.Contains(verifier, []byte(symbol)) {
			t.Errorf("chit-verify holds %s", symbol)
		}
	}
	// Methods that take a caller's crypto.Signer may stay; the code that computes a signature may not.
	for _, symbol := range []string{
		"internal/signer.", "chit/evm/node.", "go-ethereum/rpc.", "go-ethereum/ethclient.", "go-ethereum/accounts/keystore.",
		"go-ethereum/crypto.Sign\x00", "schnorr.Sign\x00", "ecdsa.SignCompact", "crypto/ed25519.Sign\x00",
	} {
		if bytes.Contains(verifier, []byte(symbol)) {
			t.Errorf("chit-verify holds %q", symbol)
		}
	}
	if !bytes.Contains(verifier, []byte("chit/internal/oracle.Recover\x00")) {
		t.Error("function names cannot be read from this binary")
	}
	info, err := buildinfo.ReadFile(path)
	must.Do(t, err)
	for _, module := range info.Deps {
		if strings.Contains(module.Path, "keyring") || strings.Contains(module.Path, "dbus") {
			t.Errorf("chit-verify is built from %s", module.Path)
		}
	}
}
