package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
)

// findings are what an audit found wrong with the fleet log or one gate.
type findings struct {
	Status   check.Status    `json:"status"`
	Errors   []check.Problem `json:"errors,omitzero"`
	Unproven []check.Problem `json:"unproven,omitzero"`
}

const maxFindings = 5

func (f *findings) fail(code, format string, args ...any) {
	if len(f.Errors) < maxFindings {
		f.Errors = append(f.Errors, check.Problem{Code: code, Message: fmt.Sprintf(format, args...)})
	}
}

func (f *findings) unproven(code, format string, args ...any) {
	if len(f.Unproven) < maxFindings {
		f.Unproven = append(f.Unproven, check.Problem{Code: code, Message: fmt.Sprintf(format, args...)})
	}
}

func (f *findings) conclude() {
	switch {
	case len(f.Errors) > 0:
		f.Status = check.Invalid
	case len(f.Unproven) > 0:
		f.Status = check.Unproven
	default:
		f.Status = check.Verified
	}
}

// A claim is one checkpoint that a gate published.
type claim struct {
	tlog.Tree
	index int64 // in the fleet log
	key   int   // in history.keys
}

// A history is all that one gate published.
type history struct {
	findings
	keys   []cosign.LogKey
	claims []claim
	// fall says where the sizes went down. Only the gate's log can tell a rollback from a late arrival.
	fall string
	// label is the one that the gate was enrolled with.
	label string
	// The logs that were compared with it, and the size of the last of them.
	logs    []string
	logSize int64
}

func (h *history) add(l leaf) {
	key := slices.Index(h.keys, l.Key)
	if key < 0 {
		key, h.keys = len(h.keys), append(h.keys, l.Key)
	}
	h.claims = append(h.claims, claim{l.Tree, l.index, key})
}

// findFall looks, among claims in their order of arrival, for a new checkpoint that is
// smaller than one before it. A repeat shows nothing, since anyone may resend one.
func (h *history) findFall() {
	var largest claim
	seen := map[tlog.Tree]bool{}
	for _, c := range h.claims {
		if c.N < largest.N && !seen[c.Tree] {
			h.fall = fmt.Sprintf("it published %d entries (fleet entry %d) after %d (fleet entry %d)", c.N, c.index, largest.N, largest.index)
			return
		}
		seen[c.Tree] = true
		if c.N > largest.N {
			largest = c
		}
	}
}

// findForks orders the claims by size, and finds the forks that need no log to be seen.
func (h *history) findForks() {
	slices.SortFunc(h.claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.N, b.N), cmp.Compare(a.key, b.key), cmp.Compare(a.index, b.index))
	})
	for i := 1; i < len(h.claims); i++ {
		switch a, b := h.claims[i-1], h.claims[i]; {
		case a.N != b.N || a.Hash == b.Hash:
		case a.key == b.key:
			h.fail("forked", "one key signed two different logs of %d entries (fleet entries %d and %d)", a.N, a.index, b.index)
		default:
			// The fleet's operator could have made up one of the keys.
			h.unproven("keys_disagree", "two keys signed different logs of %d entries (fleet entries %d and %d)", a.N, a.index, b.index)
		}
	}
}

// A fleetLog is a whole fleet log, checked against its checkpoint and sorted by gate.
type fleetLog struct {
	findings
	head  cosign.Head
	gates map[string]*history
	// whole is true if the entries are the ones that the checkpoint signs.
	whole bool
}

func (l *fleetLog) gate(origin string) *history {
	if l.gates[origin] == nil {
		l.gates[origin] = new(history)
	}
	return l.gates[origin]
}

// readFleetLog reads every entry. Earlier holds checkpoints of the fleet log that it must extend.
func readFleetLog(ctx context.Context, from source, key cosign.LogKey, earlier []cosign.Head, progress func(int)) (*fleetLog, error) {
	signed, err := from.read(ctx, "checkpoint")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; give the log's URL, from http:// or https:// on, or its %s folder", err, tilesDir)
	} else if err != nil {
		return nil, err
	}
	l := &fleetLog{gates: map[string]*history{}}
	l.head, err = key.Open(signed)
	if err != nil {
		l.fail("signature_invalid", "%v; is --key this log's?", err)
		return l, nil
	}
	roots := map[int64]tlog.Hash{l.head.N: {}}
	for _, h := range earlier {
		roots[h.N] = tlog.Hash{}
	}
	tree := newTree()
	mark := func() (err error) {
		if _, wanted := roots[int64(tree.End())]; wanted {
			roots[int64(tree.End())], err = tree.root()
		}
		return err
	}
	for leaf, err := range from.leaves(ctx, l.head.N) {
		if err == nil {
			err = cmp.Or(mark(), tree.Append(leaf.hash[:], nil))
		}
		if err != nil {
			return nil, err
		}
		progress(1)
		if leaf.err != nil {
			l.fail("bad_entry", "entry %d should never have been accepted: %v", leaf.index, leaf.err)
		} else {
			l.gate(leaf.Origin).add(leaf)
		}
	}
	if err := mark(); err != nil {
		return nil, err
	}
	l.whole = roots[l.head.N] == l.head.Hash
	if !l.whole {
		l.findings, l.gates = findings{}, nil
		l.fail("root_mismatch", "the entries served are not the ones that the checkpoint signs")
		return l, nil
	}
	for _, h := range earlier {
		if h.N > l.head.N {
			l.fail("rolled_back", "it once signed for %d entries and now has %d", h.N, l.head.N)
		} else if roots[h.N] != h.Hash {
			l.fail("forked", "its first %d entries are not the ones that it once signed for", h.N)
		}
	}
	for _, h := range l.gates {
		h.findFall()
		h.findForks()
	}
	return l, nil
}
