// Package outside is built as a stranger's module, which can reach nothing internal.
//
// This file uses each Go name that the docs of the first release show. It compiles
// against that release too, so a change that needs an edit here breaks a promise.
package outside

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/receipt"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t *testing.T) (ed25519.PrivateKey, identity.Key) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	public, err := identity.KeyOf(private)
	check(t, err)
	return private, public
}

func verified(t *testing.T, kind string, signed []byte, options chit.Options) {
	t.Helper()
	result, err := chit.Verify(signed, options)
	if err != nil || result.Status != chit.Verified || result.Type != kind || result.SignerID == "" {
		t.Errorf("want a verified %s, got %+v: %v", kind, result, err)
	}
}

func TestReceipts(t *testing.T) {
	key, _ := newKey(t)
	task := receipt.Execution{Prompt: "add 2 and 2", Result: "4"}
	signed, err := task.Sign(key)
	check(t, err)
	verified(t, "receipt", signed, chit.Options{})

	args, err := receipt.HashValue(map[string]any{"q": "terms"})
	check(t, err)
	invocation := receipt.Invocation{ToolName: "search", ArgsHash: args, ResultHash: receipt.HashText("found")}
	signed, err = invocation.Sign(key)
	check(t, err)
	verified(t, "tool-invocation", signed, chit.Options{})

	approval := receipt.Approval{ApprovalID: "a1", ToolName: "search", ArgsHash: args, Verdict: "approved"}
	signed, err = approval.Sign(key)
	check(t, err)
	verified(t, "approval-decision", signed, chit.Options{Verdict: "approved"})
}

func TestGrants(t *testing.T) {
	owner, _ := newKey(t)
	_, agent := newKey(t)
	grant := governance.Grant{Scope: "search", ExpiresAt: time.Now().Add(time.Hour).UnixMilli()}
	grant.DelegateKey = agent
	signedGrant, err := grant.Sign(owner)
	check(t, err)
	verified(t, "standing-delegation", signedGrant, chit.Options{Revocations: [][]byte{[]byte("[]")}})

	token := governance.Token{Parties: grant.Parties, Scope: "search", GrantID: grant.ID, ExpiresAt: grant.IssuedAt + 60_000}
	signedToken, err := token.Sign(owner)
	check(t, err)
	verified(t, "delegation-token", signedToken, chit.Options{Grant: signedGrant, Revocations: [][]byte{[]byte("[]")}})

	revocation := governance.Revocation{GrantID: grant.ID}
	signedRevocation, err := revocation.Sign(owner)
	check(t, err)
	if _, err := chit.Verify(signedGrant, chit.Options{Revocations: [][]byte{signedRevocation}}); err == nil {
		t.Error("a revoked grant was verified")
	}
}

func TestIdentities(t *testing.T) {
	first, firstPublic := newKey(t)
	second, _ := newKey(t)
	third, thirdPublic := newKey(t)
	guardian, guardianPublic := newKey(t)
	now := time.Now()

	var file *identity.File = identity.New(firstPublic, "Acme", now.Add(-time.Hour))
	check(t, file.Rotate(first, second, "routine", now.Add(-3*time.Minute)))
	check(t, file.Appoint(identity.Guardian{PublicKey: guardianPublic}, now.Add(-2*time.Minute)))
	request, err := file.AskRecovery(third, now.Add(-time.Minute))
	check(t, err)
	granted, err := file.GrantRecovery(guardian, request)
	check(t, err)
	check(t, file.Recover(granted))
	signed, err := file.Sign(third)
	check(t, err)
	verified(t, "identity", signed, chit.Options{Guardians: []string{guardianPublic.DID()}})

	text, err := identity.SignToken(third, identity.Token{ID: file.ID, Audience: "sync"})
	check(t, err)
	_, err = identity.VerifyToken(text, []identity.Key{thirdPublic}, file.ID, "sync", time.Now())
	check(t, err)
}

func TestAVerifierOfMany(t *testing.T) {
	key, _ := newKey(t)
	signed, err := (&receipt.Execution{Result: "4"}).Sign(key)
	check(t, err)
	lines := bytes.Repeat(append(signed, '\n'), 2)
	path := filepath.Join(t.TempDir(), "receipts.jsonl")
	check(t, os.WriteFile(path, lines, 0o600))

	var verifier *chit.Verifier
	verifier, err = chit.NewVerifier(chit.Options{})
	check(t, err)
	count := 0
	for result := range verifier.Reader("receipts", bytes.NewReader(lines)) {
		check(t, result.Err())
		count++
	}
	for result := range verifier.Paths(path) {
		check(t, result.Err())
		count++
	}
	if count != 4 {
		t.Errorf("%d results, want 4", count)
	}
}

// Options has a field for each flag.
var _ = chit.Options{
	Keys: []string{}, Signer: "", Expect: "", Identities: [][]byte{}, Guardians: []string{}, At: time.Time{}, Strict: true, Verdict: "",
	Grant: []byte{}, Revocations: [][]byte{}, RevocationsAsOf: time.Time{}, Subject: []byte{}, Ordering: true, Audience: "",
	Head: "", Checkpoint: []byte{}, Witnesses: []string{}, Quorum: 1, WitnessAge: time.Hour, Fleet: "", AgeIdentity: []byte{}, Stream: "",
	Content: "", ArtifactType: "", Mode: "", Roots: []byte{}, ClockSkew: time.Second, BundleID: "", RPID: "", ApplicationID: []byte{},
	Agent: "", Chain: 1, Action: "", Owners: []string{}, Secret: []byte{}, BlockHash: "",
}
