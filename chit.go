// Package chit checks, offline, the evidence that AI agents leave: receipts,
// identities, grants and audit logs. The kind of an artifact is recognised
// from its content.
//
// Verifying is a function of bytes, of the keys that the caller trusts, and of
// a time. It opens no connection and no keyring, and it reports what was not
// proved as well as what was. Use [Verify] for one artifact and a [Verifier]
// for streams, files and folders.
package chit

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"sync/atomic"

	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
)

type (
	// Options are what the caller trusts and expects.
	Options = check.Options
	// A Result says what one artifact proves.
	Result = check.Result
)

// The statuses of a Result. Only Verified means that an artifact can be relied on.
const (
	Verified = check.Verified
	Unproven = check.Unproven
	Invalid  = check.Invalid
)

// Verify checks one artifact; a chain counts as one. The error is nil exactly
// when the result is Verified, and otherwise says why not.
func Verify(artifact []byte, options Options) (Result, error) {
	refused := Result{Type: "unknown", Status: Invalid}
	v, err := NewVerifier(options)
	if err != nil {
		return refused, err
	}
	var results []Result
	for r := range v.Reader("", bytes.NewReader(artifact)) {
		if results = append(results, r); len(results) > 1 {
			return refused, errors.New("the input holds more than one artifact; use a Verifier")
		}
	}
	return results[0], results[0].Err()
}

// A Verifier checks any number of artifacts against the same Options, on every
// core and in bounded memory. It is safe for concurrent use.
type Verifier struct {
	trust   *check.Trust
	revoked revocations
	skipped atomic.Int64
}

// Reader yields a result for each artifact in r, in order, and at least one.
// The name becomes each result's Source. A grant that a later artifact revokes
// is yielded again, as invalid.
func (v *Verifier) Reader(name string, r io.Reader) iter.Seq[Result] {
	return v.run(func(w *walker) { w.reader(&bulk.Source{Name: name, Trust: v.trust}, r, "", nil) })
}

// Paths yields a result for each artifact in the files and folders, in order,
// and at least one for each path. Revocations and sovereign identities apply to
// the rest of their folder, or to the other files that are named with them.
func (v *Verifier) Paths(paths ...string) iter.Seq[Result] { return v.Inputs(nil, paths...) }

// Inputs is Paths for a command line, where "-" stands for stdin.
func (v *Verifier) Inputs(stdin io.Reader, paths ...string) iter.Seq[Result] {
	return v.run(func(w *walker) {
		w.stdin = stdin
		w.paths(paths)
	})
}

func (v *Verifier) run(fill func(*walker)) iter.Seq[Result] {
	results := bulk.Run(kinds(), v.trust.Progress, func(f *bulk.Feed) { fill(&walker{Verifier: v, feed: f}) })
	return held(&v.trust.Options, withRevocations(results))
}

// Skipped counts the files in folders that were not artifacts.
func (v *Verifier) Skipped() int { return int(v.skipped.Load()) }
