package chit

import (
	"io/fs"
	"time"
)

// Options are what the caller trusts and expects. Each field is the flag of
// `chit verify` with a similar name; files are given by their content. The
// zero value trusts nothing but what an artifact can prove by itself.
//
// A requirement is never ignored. Keys, Signer and Expect apply to every
// artifact. One that only some kinds can meet, such as Head or Audience, makes
// the input invalid (nothing_to_hold) if it has no artifact of such a kind.
type Options struct {
	// Keys are trusted keys, each "KEY" or "ID=KEY", as hex or did:key. The signer must be among them.
	Keys []string
	// Signer is the id that must have signed; for a log, its owner.
	Signer string
	// Identities are identity files. The signer must have one, with the signing key valid at the artifact's date.
	Identities [][]byte
	// Guardians are the keys of the guardians whose recoveries are accepted.
	Guardians []string
	// Expect is the type that each artifact must have. [Kinds] lists the types.
	Expect string
	// At is the time of checking; now if zero.
	At time.Time
	// Strict makes a result_hash that does not match invalid, rather than unproven.
	Strict bool
	// Verdict is what an approval decision must say: "approved" or "denied".
	Verdict string

	// Grant is the standing delegation that a token names.
	Grant []byte
	// Revocations are files of revocations, each one JSON value, an array or lines.
	Revocations [][]byte
	// RevocationsAsOf is when they were gathered, if known.
	RevocationsAsOf time.Time
	// Subject is the document that a grant must be bound to, or those that artifacts cite, as JSON values one after another.
	Subject []byte
	// Ordering judges a token's grant at the token's own time, not by the clock.
	// It cannot show that a token is live, so the result is at best unproven.
	Ordering bool
	// Audience is whom an auth token must be for.
	Audience string

	// Head is the hash at which a chain must end.
	Head string
	// Checkpoint is an earlier checkpoint that a log must extend.
	Checkpoint []byte
	// Witnesses are the keys, in signed-note form, that must have cosigned a log.
	Witnesses []string
	// Quorum is how many of them are enough; all if zero.
	Quorum int
	// WitnessAge is the age past which a cosignature does not count. If it is zero, those over a day old are unproven.
	WitnessAge time.Duration
	// Fleet is the key of a fleet log that must contain a log's checkpoint.
	Fleet string
	// AgeIdentity is the auditor's age identity file, which opens the payloads in a bundle.
	AgeIdentity []byte
	// Stream names the one stream of an Oracle or Buzz log to check.
	Stream string

	// Content is the path of the file that a content manifest covers.
	Content string
	// ContentFS is where that path is opened; on disk if nil.
	ContentFS fs.FS
	// ArtifactType is what a content manifest must call that file.
	ArtifactType string
	// Mode is the deployment mode that a deletion certificate must suit: "sovereign", "mediated" or "enterprise".
	Mode string

	// Roots are the root certificates of hardware attestation, as PEM.
	Roots []byte
	// ClockSkew is the leeway for a credential's dates.
	ClockSkew time.Duration
	// BundleID is the App Attest bundle id.
	BundleID string
	// RPID is the WebAuthn relying party.
	RPID string
	// ApplicationID is the Android attestation application id.
	ApplicationID []byte

	// Agent is the address or Nostr key that a capability, grant or event must be for.
	Agent string
	// Chain is the EVM chain id that it must cover.
	Chain uint64
	// Action is the action that it must cover.
	Action string
	// Owners are the addresses or Nostr keys that may have issued it.
	Owners []string
	// Secret is the MAC key of Oracle's guards.
	Secret []byte
	// BlockHash is a trusted block that a settlement proof must lead to.
	BlockHash string

	// Explain gives every result its Facts and Unchecked, and not only the first. That takes about half as long again.
	Explain bool
	// Progress, if set, is called now and then with the number of artifacts
	// or entries done since the last call.
	Progress func(n int)
}
