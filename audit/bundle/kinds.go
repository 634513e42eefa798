package bundle

import "github.com/chit/chit/internal/check"

// The kind of artifact that this package verifies. Package chit sets its place among the others.
func init() {
	check.Register([]check.Kind{{
		Type: check.TypeBundle, Summary: "a log with its receipts and disclosed payloads, as one zip",
		Magic: zipMagic, CheckFile: checkBundle, Claims: isBundle, LogIn: logIn, Replay: replayKind,
		Reads: check.OptHead | check.OptCheckpoint | check.OptAgeIdentity | check.OptWitnesses | check.OptFleet,
	}})
}
