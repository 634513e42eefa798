package logfile

import "github.com/chit/chit/internal/sig"

// The files of a log's folder, and those that a home keeps about its log.
const (
	Dir            = "log"
	CheckpointFile = "checkpoint" // in Dir
	// MarkFile is the copy of the checkpoint that a home keeps outside Dir.
	MarkFile = "high-water"
	// AgentCertFile holds the owner's latest certificate for the agent's key.
	AgentCertFile   = "appointment"
	AgentCertHeader = "chit appointment 1\n"
	// TempPattern matches a file that is being written, to take the place of another, or that a crash left so.
	TempPattern = ".*.tmp"
)

// Limits that a reader and a writer must agree on.
const (
	// MaxCommit bounds the entries under one signature, which a reader must hold until it comes.
	MaxCommit = 1024
	// OutcomeWindow is how many entries after its call an outcome may be recorded.
	// It keeps the memory of a replay, and of a gate, the same at any length of log.
	OutcomeWindow = 1 << 18
)

// CommitMember carries, on the last line of a commit, the agent's signature of
// the checkpoint that ends there. No hash covers it.
const CommitMember = "commit"

// CommitSuffix is how the last line of a commit ends.
func CommitSuffix(s sig.Signature) string { return `,"` + CommitMember + `":"` + s.B64() + "\"}\n" }

// ForgeryHint goes with a signed entry that no honest gate would write.
const ForgeryHint = "do not rely on the log from that entry on: whoever holds the agent's key wrote what an honest gate would not"

// CodeNoCheckpoint is the problem of a log whose end nothing fixes.
const CodeNoCheckpoint = "checkpoint_missing"
