// Package audit reads and checks hash-chained records of what an agent did.
//
// A chit log is a folder of entries, one JSON object to a line, with a signed
// checkpoint. Each [Entry] names the hash of the one before it, the agent signs
// the Merkle root after each commit, and a decision holds enough facts to make
// it again. spec/log.md gives the format.
//
//   - [Read] verifies a log, visits its entries and can replay its decisions.
//   - [ProveEntry] and [ProveGrowth] make proofs that verify without the log,
//     and a [Prover] gives the bare Merkle proofs.
//   - A [Follower] keeps the state of a log that grows. The gate is built on one.
//
// The package only reads, and from an [io/fs.FS]. It shows that a log is
// consistent and signed, not that its facts are true or that it is the latest
// copy. To check a log against a known owner, a checkpoint or witnesses, or to
// check a proof or one of Motebit's audit chains, use package chit.
package audit
