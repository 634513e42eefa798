package audit

import "github.com/chit/chit/internal/check"

// The kinds of artifact that this package verifies. Package chit sets their order.
func init() {
	check.Register([]check.Kind{
		{
			Type: check.TypeLog, Summary: "a gate's signed record of its decisions",
			Members: []string{"previous_hash", "hash", "entry_id"}, Match: isLogEntry, Check: checkEntry, Chain: newLogChain,
			Folder: isLog, Owns: isLogFile, CheckFolder: checkLog, Replay: replayLogKind,
			Reads: check.OptHead | check.OptCheckpoint | check.OptWitnesses | check.OptFleet,
		},
		{
			Type: check.TypeAuditChain, Summary: "Motebit's hash-chained record, as JSON or SQLite",
			Members: []string{"previous_hash", "hash", "entry_id"}, Check: checkMotebitEntry, Chain: newMotebitChain,
			Replay: replayMotebitKind,
			Reads:  check.OptHead,
		},
		{
			Type: check.TypeInclusionProof, Summary: "one entry of a log, with the keys from its owner",
			Text: isInclusionProof, CheckText: checkInclusion,
			Reads: check.OptCheckpoint,
		},
		{
			Type: check.TypeConsistencyProof, Summary: "that a log extends an earlier checkpoint",
			Members: []string{"appointment"}, Match: isConsistencyProof, Check: checkConsistency,
			Reads: check.OptCheckpoint,
		},
	})
}
