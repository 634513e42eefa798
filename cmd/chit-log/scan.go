package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/tessera/api/layout"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/cmd/internal/witness"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/pipe"
)

// A source is the URL of a fleet log's tiles, or a folder that holds them.
type source string

const maxBundleSize = layout.EntryBundleWidth * (2 + cosign.MaxEntrySize)

func (s source) read(ctx context.Context, path string) ([]byte, error) {
	if !strings.Contains(string(s), "://") {
		return os.ReadFile(filepath.Join(string(s), path))
	}
	if err := witness.CheckURL(string(s)); err != nil {
		return nil, err
	}
	answer, err := witness.Call(ctx, string(s), path, nil, maxBundleSize)
	switch {
	case err != nil:
		return nil, err
	case answer.Status == http.StatusNotFound:
		return nil, fmt.Errorf("%s of %s: %w", path, s, fs.ErrNotExist)
	case answer.Status != http.StatusOK:
		return nil, fmt.Errorf("%s of %s: %w", path, s, answer.Err())
	}
	return answer.Body, nil
}

// A leaf is one entry of a fleet log, or the reason why it is none.
type leaf struct {
	cosign.Entry
	index int64
	hash  tlog.Hash
	err   error
}

// A bundle is up to 256 leaves, read and checked together.
type bundle struct {
	layout.RangeInfo
	leaves []leaf
	err    error
}

func (b *bundle) load(ctx context.Context, from source) {
	data, err := from.read(ctx, layout.EntriesPath(b.Index, b.Partial))
	if errors.Is(err, fs.ErrNotExist) && b.Partial != 0 { // the log has grown since
		data, err = from.read(ctx, layout.EntriesPath(b.Index, 0))
	}
	b.err = err
	if err != nil {
		return
	}
	entries, err := unbundle(data, int(b.N))
	b.err = err
	for i, entry := range entries {
		l := leaf{index: int64(b.Index)*layout.EntryBundleWidth + int64(i), hash: tlog.RecordHash(entry)}
		l.Entry, l.err = cosign.OpenEntry(entry)
		b.leaves = append(b.leaves, l)
	}
}

// leaves yields the first size entries in order. It trusts the source for nothing:
// the caller must see that their hashes make the signed root.
func (s source) leaves(ctx context.Context, size int64) iter.Seq2[leaf, error] {
	bundles := func(yield func(*bundle) bool) {
		for r := range layout.Range(0, uint64(size), uint64(size)) {
			if !yield(&bundle{RangeInfo: r}) {
				return
			}
		}
	}
	return func(yield func(leaf, error) bool) {
		for b := range pipe.Ordered(bundles, func() func(*bundle) { return func(b *bundle) { b.load(ctx, s) } }) {
			if b.err != nil {
				yield(leaf{}, b.err)
				return
			}
			for _, l := range b.leaves {
				if !yield(l, nil) {
					return
				}
			}
		}
	}
}

// A tree is an RFC 6962 tree of which only the right edge is kept.
type tree struct{ *compact.Range }

func newTree() tree {
	return tree{(&compact.RangeFactory{Hash: rfc6962.DefaultHasher.HashChildren}).NewEmptyRange(0)}
}

func (t tree) root() (tlog.Hash, error) {
	if t.End() == 0 {
		return tlog.Hash(rfc6962.DefaultHasher.EmptyRoot()), nil
	}
	root, err := t.GetRootHash(nil)
	if err != nil {
		return tlog.Hash{}, err
	}
	return tlog.Hash(root), nil
}
