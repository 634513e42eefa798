package main

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/transparency-dev/tessera/api/layout"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/internal/cosign"
)

// A prover makes inclusion proofs. All the entries of a batch are proved
// against one checkpoint and from the same few tiles, so it keeps those, with
// their inner nodes worked out, until the next checkpoint comes.
type prover struct {
	store *store

	mu     sync.Mutex
	signed []byte
	head   cosign.Head
	tiles  map[tileID]*tileNodes
}

type tileID struct{ level, index uint64 }

// tileNodes are a tile's hashes, then each row of their parents.
type tileNodes [layout.TileHeight][]tlog.Hash

// maxTiles bounds the cache while a checkpoint stands and old entries are sent again.
const maxTiles = 1024

// prove gives the tlog-proof of the entry at index, under signed or a later checkpoint.
func (p *prover) prove(ctx context.Context, entry []byte, index int64, signed []byte) ([]byte, error) {
	head, signed, path, err := p.path(ctx, index, signed)
	if err != nil {
		return nil, err
	}
	// An answer is an acknowledgement, so damaged storage must not give one.
	if err := tlog.CheckRecord(path, head.N, head.Hash, index, tlog.RecordHash(entry)); err != nil {
		return nil, fmt.Errorf("the stored tiles do not prove entry %d: %w", index, err)
	}
	return cosign.FormatProof(entry, index, path, signed), nil
}

func (p *prover) path(ctx context.Context, index int64, signed []byte) (cosign.Head, []byte, tlog.RecordProof, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !bytes.Equal(signed, p.signed) {
		head, err := p.store.key.Open(signed)
		if err != nil {
			return head, nil, nil, err
		}
		if head.N >= p.head.N {
			p.signed, p.head, p.tiles = signed, head, nil
		}
	}
	if p.tiles == nil || len(p.tiles) > maxTiles {
		p.tiles = map[tileID]*tileNodes{}
	}
	path, err := tlog.ProveRecord(p.head.N, index, tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		hashes := make([]tlog.Hash, len(indexes))
		for i, stored := range indexes {
			level, n := tlog.SplitStoredHashIndex(stored)
			row := level % layout.TileHeight
			across := int64(layout.TileWidth >> row)
			nodes, err := p.tile(ctx, tileID{uint64(level / layout.TileHeight), uint64(n / across)})
			if err != nil {
				return nil, err
			}
			hashes[i] = nodes[row][n%across]
		}
		return hashes, nil
	}))
	return p.head, p.signed, path, err
}

func (p *prover) tile(ctx context.Context, id tileID) (*tileNodes, error) {
	if nodes := p.tiles[id]; nodes != nil {
		return nodes, nil
	}
	data, err := p.store.hashTile(ctx, id, tileWidth(id, p.head.N), p.head.N)
	if err != nil {
		return nil, err
	}
	nodes := new(tileNodes)
	for ; len(data) > 0; data = data[tlog.HashSize:] {
		nodes[0] = append(nodes[0], tlog.Hash(data))
	}
	for row := 1; row < len(nodes); row++ {
		for below := nodes[row-1]; len(below) >= 2; below = below[2:] {
			nodes[row] = append(nodes[row], tlog.NodeHash(below[0], below[1]))
		}
	}
	p.tiles[id] = nodes
	return nodes, nil
}
