package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/logfile"
)

const (
	inclusionSpec   = "chit/inclusion-proof@1"
	consistencySpec = "chit/consistency-proof@1"
)

// A proof is the JSON of a consistency proof, or the extra data of a tlog-proof.
type proof struct {
	Spec        string      `json:"spec"`
	AgentCert   canon.Value `json:"appointment"`
	Entry       canon.Value `json:"entry,omitzero"`
	Checkpoint  string      `json:"checkpoint,omitzero"` // a tlog-proof has a place of its own for it
	Earlier     string      `json:"earlier,omitzero"`
	Consistency []tlog.Hash `json:"consistency,omitempty"`
}

// ProveEntry gives a C2SP tlog-proof that a home's log holds an entry. Its
// extra data is the entry and the owner's certificate for the agent's key. If
// since is not nil, it also proves that the log extends that checkpoint.
func ProveEntry(from Source, index int64, since *Checkpoint) ([]byte, error) {
	prover, p, err := beginProof(from, since)
	if err != nil {
		return nil, err
	}
	line, err := prover.Line(index)
	if err != nil {
		return nil, err
	}
	entry, err := canon.Parse(line)
	if err != nil {
		return nil, err
	}
	path, err := prover.Inclusion(index)
	if err != nil {
		return nil, err
	}
	p.Spec, p.Entry = inclusionSpec, entry.AppendWithout(nil, logfile.CommitMember)
	extra, err := json.Marshal(p, verbatim())
	if err != nil {
		return nil, err
	}
	text := cosign.FormatProof(extra, index, path, prover.Checkpoint.Note)
	if len(text) > canon.MaxSize {
		return nil, fmt.Errorf("entry %d is too large for a proof, which is at most 16 MiB", index)
	}
	return text, nil
}

// ProveGrowth gives a proof, as JSON, that a home's log extends an earlier checkpoint.
func ProveGrowth(from Source, since *Checkpoint) ([]byte, error) {
	prover, p, err := beginProof(from, since)
	if err != nil {
		return nil, err
	}
	p.Spec, p.Checkpoint = consistencySpec, string(prover.Checkpoint.Note)
	text, err := json.Marshal(p, verbatim(), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// ErrNotExtended means that a log is not the continuation of a checkpoint.
var ErrNotExtended = errors.New("the log does not extend that checkpoint")

func beginProof(from Source, since *Checkpoint) (*Prover, *proof, error) {
	prover, err := NewProver(from)
	if err != nil {
		return nil, nil, err
	}
	p, now := new(proof), prover.Checkpoint
	p.AgentCert, err = agentCertFor(from.Home, now)
	if err != nil || since == nil {
		return prover, p, err
	}
	switch {
	case since.Origin != now.Origin:
		return nil, nil, fmt.Errorf("%w, which is for %.80q and not %s", ErrNotExtended, since.Origin, now.Origin)
	case since.Size > now.Size:
		return nil, nil, fmt.Errorf("%w: it has %d entries of %d, so it was cut short or rolled back", ErrNotExtended, now.Size, since.Size)
	}
	if root, err := prover.Root(since.Size); err != nil {
		return nil, nil, err
	} else if root != since.Root {
		return nil, nil, fmt.Errorf("%w: its first %d entries are other ones", ErrNotExtended, since.Size)
	}
	p.Earlier = string(since.Note)
	p.Consistency, err = prover.Consistency(since.Size)
	return prover, p, err
}

// agentCertFor reads a home's certificate, which must be for the key that signed the checkpoint.
func agentCertFor(home fs.FS, checkpoint *Checkpoint) (canon.Value, error) {
	const fix = "`chit policy seal` signs it again"
	if home == nil {
		return nil, errors.New("a proof needs the home around the log")
	}
	text, err := fs.ReadFile(home, logfile.AgentCertFile)
	if err != nil {
		return nil, fmt.Errorf("the owner's appointment of the agent's key: %w; %s", err, fix)
	}
	var a struct {
		Keys []identity.Key `json:"agent_keys"`
	}
	doc, err := canon.Parse(bytes.TrimPrefix(text, []byte(logfile.AgentCertHeader)))
	if err == nil {
		err = doc.Value().Decode(&a)
	}
	if err != nil || len(a.Keys) == 0 || doc.Text("log") != checkpoint.Origin || !checkpoint.SignedBy(a.Keys[len(a.Keys)-1]) {
		return nil, fmt.Errorf("the home's file %q does not appoint the key that signed the log's checkpoint; %s",
			logfile.AgentCertFile, fix)
	}
	return doc.Value(), nil
}

// verbatim keeps the bytes of a signed document as they are.
func verbatim() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))
}
