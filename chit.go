// Package chit checks, offline, the evidence that AI agents leave: receipts,
// identities, grants and audit logs. The kind of an artifact is recognised
// from its content.
//
// Verifying is a function of bytes, of the keys that the caller trusts, and of
// a time. It opens no connection and no keyring, and it reports what was not
// proved as well as what was. Use [Verify] for one artifact and a [Verifier]
// for streams, files and folders, on disk or in an [fs.FS].
//
// An archive that cannot be read in place, such as a tar, is copied: past 1 MiB to
// a temporary file that not even a kill leaves behind, or to memory if that fails.
//
// The package builds for WebAssembly, where it reads everything but SQLite.
package chit

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"sync/atomic"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
)

// smallInput is the size up to which Verify keeps to the caller's goroutine.
const smallInput = 64 << 10

// Verify checks one artifact; a chain or a bundle counts as one. The error is
// nil exactly when the result is Verified, and otherwise says why not.
func Verify(artifact []byte, options Options) (Result, error) {
	refused := Result{Type: "unknown", Status: Invalid}
	v, err := NewVerifier(options)
	if err != nil {
		return refused, err
	}
	run := bulk.Run
	if len(artifact) <= smallInput {
		run = bulk.RunHere
	}
	read := func(w *walker) { w.reader(&bulk.Source{Trust: v.trust}, bytes.NewReader(artifact), stream) }
	var results []Result
	for r := range v.runKinds(run, kinds(), read) {
		results = append(results, r)
		if len(results) > 1 {
			return refused, errors.New("the input holds more than one artifact; use a Verifier")
		}
	}
	return results[0], results[0].Err()
}

// A Verifier checks any number of artifacts against the same Options, on every
// core and in bounded memory. It is safe for concurrent use.
type Verifier struct {
	trust       *check.Trust
	identities  []*identity.File
	revocations revocationIndex
	skipped     atomic.Int64
}

// Reader yields a result for each artifact in r, in order, and at least one.
// The name becomes each result's Source. A grant's result waits for the end of r,
// which may revoke it, and comes last if thousands follow it. An archive is copied,
// up to 256 MiB, unless it is a zip in a [bytes.Reader]; a database can be read only by its path.
func (v *Verifier) Reader(name string, r io.Reader) iter.Seq[Result] {
	return v.run(func(w *walker) { w.reader(&bulk.Source{Name: name, Trust: v.trust}, r, stream) })
}

// Paths yields a result for each artifact in the files and folders, in order,
// and at least one for each path. Revocations and sovereign identities apply to
// all the rest, in whichever path they lie.
func (v *Verifier) Paths(paths ...string) iter.Seq[Result] { return v.Inputs(nil, paths...) }

// Inputs is Paths for a command line, where "-" stands for stdin.
func (v *Verifier) Inputs(stdin io.Reader, paths ...string) iter.Seq[Result] {
	return v.run(func(w *walker) {
		w.stdin = stdin
		w.paths(paths)
	})
}

// FS is Paths for the files and folders of fsys, or for all of it if no path is
// given. It must allow concurrent reads.
func (v *Verifier) FS(fsys fs.FS, paths ...string) iter.Seq[Result] {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	return v.run(func(w *walker) {
		w.tree.tree = fsTree{fsys}
		w.paths(paths)
	})
}

func (v *Verifier) run(fill func(*walker)) iter.Seq[Result] {
	return v.runKinds(bulk.Run, kinds(), fill)
}

// A runner is bulk.Run or bulk.RunHere.
type runner func(table []check.Kind, progress func(int), fill func(*bulk.Feed)) iter.Seq[check.Result]

func (v *Verifier) runKinds(run runner, table []check.Kind, fill func(*walker)) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		p, archives := &piped{trust: v.trust}, new(storage)
		defer archives.close()
		results := run(table, v.trust.Progress, func(f *bulk.Feed) {
			fill(&walker{Verifier: v, tree: &mountedTree{tree: diskTree{}, storage: archives}, feed: f, piped: p})
		})
		v.publish(table, p.holdGrants(results))(yield)
	}
}

// publish is the one way out for results, so that no method can skip the caller's demands.
func (v *Verifier) publish(table []check.Kind, results iter.Seq[check.Result]) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for r := range check.Enforce(&v.trust.Options, table, results) {
			if r.OnVerified != nil && r.Status == check.Verified {
				r.OnVerified()
			}
			if !yield(publicResult(&r)) {
				return
			}
		}
	}
}

// Skipped counts the files in folders that were not artifacts.
func (v *Verifier) Skipped() int { return int(v.skipped.Load()) }
