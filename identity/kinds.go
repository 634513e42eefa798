package identity

import "github.com/chit/chit/internal/check"

// The kinds of artifact that this package verifies. Package chit sets their order.
func init() {
	check.ReadIdentity = readHistory
	check.Register([]check.Kind{
		{
			Type: check.TypeIdentity, Summary: "an id, its key, its thresholds and its earlier keys",
			Text: isFile, CheckText: checkFile,
		},
		{
			Type: check.TypeSuccessionChain, Summary: "the rotation of an identity from one key to the next",
			Members: []string{"old_public_key", "new_key_signature"}, Check: checkSuccession, Chain: newSuccessionChain,
		},
		{
			Type: check.TypeGuardianRevocation, Summary: "the removal of an identity's guardian",
			Members: []string{"identity_signature", "guardian_signature"}, Check: checkGuardianRevocation,
		},
		{
			Type: check.TypeAuthToken, Summary: "a short-lived authentication token for one audience",
			Text: isToken, CheckText: checkToken, PerLine: true,
			Reads: check.OptAudience,
		},
		{
			Type: check.TypePresentation, Summary: "credentials, shown by their holder",
			Members: []string{"holder", "verifiableCredential"}, Check: checkPresentation,
			Reads: check.OptHardware,
		},
		{
			Type: check.TypeCredential, Summary: "an issuer's claims about a subject",
			Members: []string{"credentialSubject", "issuer"}, Match: isCredential, Check: checkPlainCredential,
			Reads: check.OptHardware,
		},
		{
			Type: check.TypeHardwareAttestation, Summary: "a credential whose hardware claim must be valid", OnRequest: true,
			Members: []string{"credentialSubject", "issuer"}, Check: checkHardware,
			Reads: check.OptHardware,
		},
	})
}
