// Package attest verifies hardware attestation claims: that a Secure Enclave, a
// TPM, Android's Keystore, App Attest or a WebAuthn authenticator vouched for
// an identity's Ed25519 key.
//
// The hardware holds a second key, which signs a hash of the identity's. A
// valid claim shows that such a device was present once. It does not show
// that the identity's own key is in hardware, and no revocation list is read.
package attest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// maxReceipt bounds a receipt's text. Real ones are under 8 KiB.
const maxReceipt = 64 << 10

// A Claim is the hardware_attestation of a credential's subject.
type Claim struct {
	Platform    string `json:"platform"`
	KeyExported bool   `json:"key_exported"`
	Receipt     string `json:"attestation_receipt"`
}

// A Subject is what the hardware must have vouched for.
type Subject struct {
	Key          sig.Key
	ID, DeviceID string
	AttestedAt   int64 // Unix milliseconds
}

// Challenge is the hash that a platform's hardware must sign for s.
func (s Subject) Challenge(platform string) [32]byte {
	// Motebit's attesters escape these two controls the long way.
	long := strings.NewReplacer(`\\`, `\\`, `\b`, `\u0008`, `\f`, `\u000c`)
	return sha256.Sum256([]byte(long.Replace(fmt.Sprintf(
		`{"attested_at":%d,"device_id":%s,"identity_public_key":"%s","motebit_id":%s,"platform":%s,"version":"1"}`,
		s.AttestedAt, canon.String(s.DeviceID), s.Key, canon.String(s.ID), canon.String(platform)))))
}

// Options are what the caller trusts and expects.
type Options struct {
	Roots         *x509.CertPool // nil trusts none, never the system's
	At            time.Time      // when the certificates must be in date
	BundleID      string         // App Attest; com.motebit.mobile if empty
	RPID          string         // WebAuthn; motebit.com if empty
	ApplicationID []byte         // Android; it has no default
}

// A Level says how far a claim is backed.
type Level string

// The levels, worst first.
const (
	Failed       Level = "failed"        // its evidence is invalid
	Software     Level = "software"      // it offers no evidence
	SelfAsserted Level = "self-asserted" // its evidence is valid, but software could have made it
	Hardware     Level = "hardware"      // its evidence leads to a trusted root
)

// A Check is one of the things that a claim can fail.
type Check string

// The checks.
const (
	Form      Check = "malformed"
	Chain     Check = "chain"
	Signature Check = "signature"
	Device    Check = "device"
	App       Check = "app"
	Binding   Check = "identity_binding"
)

// A Failure is a check that did not pass.
type Failure struct {
	Check   Check  `json:"check"`
	Message string `json:"message"`
}

// An Outcome says what a claim proves.
type Outcome struct {
	Platform string `json:"platform"`
	Level    Level  `json:"level"`
	// Score is 1 for hardware, 0.5 if its key was exported, 0.1 for software and 0 for a failure.
	Score    float64   `json:"score"`
	Failures []Failure `json:"failures,omitempty"`
	// Caveats are weaknesses of a claim that do not fail it.
	Caveats []string `json:"caveats,omitempty"`
}

// Fail records a failed check, after which the claim scores nothing.
func (o *Outcome) Fail(check Check, format string, args ...any) {
	o.Level, o.Score = Failed, 0
	o.Failures = append(o.Failures, Failure{check, fmt.Sprintf(format, args...)})
}

// A verification is the checking of one claim. It goes on after a failure where it can.
type verification struct {
	Outcome
	Options
	subject Subject
	rooted  bool
}

// Verify checks a claim.
func Verify(claim Claim, subject Subject, o Options) Outcome {
	o.BundleID = cmp.Or(o.BundleID, "com.motebit.mobile")
	o.RPID = cmp.Or(o.RPID, "motebit.com")
	t := &verification{Outcome: Outcome{Platform: claim.Platform}, Options: o, subject: subject}
	switch claim.Platform {
	case "secure_enclave":
		t.run(claim.Receipt, 2, t.secureEnclave)
	case "tpm":
		t.run(claim.Receipt, 4, t.tpm)
	case "android_keystore":
		t.run(claim.Receipt, 2, t.android)
	case "device_check":
		t.run(claim.Receipt, 3, t.appAttest)
	case "webauthn":
		t.run(claim.Receipt, 2, t.webAuthn)
	case "play_integrity":
		t.Fail(Form, "Motebit has withdrawn Play Integrity, which cannot be checked offline")
	default:
		return Outcome{Platform: claim.Platform, Level: Software, Score: 0.1}
	}
	switch {
	case t.Level == Failed:
	case !t.rooted:
		t.Level, t.Score = SelfAsserted, 0.1
	case claim.KeyExported:
		t.Level, t.Score = Hardware, 0.5
	default:
		t.Level, t.Score = Hardware, 1
	}
	return t.Outcome
}

// run decodes a receipt of n parts. Only the last may be a list, which is spread out.
func (t *verification) run(receipt string, n int, platform func(parts [][]byte)) {
	if len(receipt) > maxReceipt || strings.Count(receipt, ".") != n-1 {
		t.Fail(Form, "its receipt is not %d parts joined by dots, within %d KiB", n, maxReceipt>>10)
		return
	}
	texts := strings.Split(receipt, ".")
	texts = append(texts[:n-1], strings.Split(texts[n-1], ",")...)
	parts := make([][]byte, len(texts))
	for i, text := range texts {
		var err error
		parts[i], err = base64.RawURLEncoding.DecodeString(text)
		if err != nil {
			t.Fail(Form, "part %d of its receipt is not base64url", i+1)
			return
		}
	}
	platform(parts)
}

func (t *verification) checkBinding(challenge []byte) {
	if t.subject.ID == "" || t.subject.DeviceID == "" || t.subject.AttestedAt == 0 {
		t.Fail(Binding, "the subject lacks motebit_id, device_id or attested_at, which the hardware signs")
	} else if want := t.subject.Challenge(t.Platform); string(challenge) != string(want[:]) {
		t.Fail(Binding, "the hardware vouched for another identity, device or time")
	}
}

// signed checks a DER signature by ECDSA with SHA-256. A high S is as good as a low one.
func (t *verification) signed(public any, message, der []byte) {
	sum := sha256.Sum256(message)
	if key, ok := public.(*ecdsa.PublicKey); !ok || !ecdsa.VerifyASN1(key, sum[:], der) {
		t.Fail(Signature, "the hardware key's signature does not match")
	}
}
