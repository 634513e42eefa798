package audit

import (
	"crypto/sha256"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// tileHeight is the level of the subtrees that the index keeps: 256 entries each.
const (
	tileHeight = 8
	tileSize   = 1 << tileHeight
)

// A tree is the right edge of an RFC 6962 tree, which is all that appending needs.
type tree struct {
	Size int64       `json:"size"`
	Edge []tlog.Hash `json:"edge"` // the whole subtrees, largest first
}

// LeafHash is the Merkle leaf of an entry.
func (h Hash) LeafHash() tlog.Hash {
	var leaf [1 + len(h)]byte // as tlog.RecordHash, in one call
	copy(leaf[1:], h[:])
	return sha256.Sum256(leaf[:])
}

// add appends a leaf. When that completes a tile, it gives the tile's hash.
func (t *tree) add(node tlog.Hash) (tile tlog.Hash, whole bool) {
	for level := range bits.TrailingZeros64(^uint64(t.Size)) {
		last := len(t.Edge) - 1
		if node, t.Edge = tlog.NodeHash(t.Edge[last], node), t.Edge[:last]; level == tileHeight-1 {
			tile, whole = node, true
		}
	}
	t.Edge, t.Size = append(t.Edge, node), t.Size+1
	return tile, whole
}

// root is the hash of a tree that is not empty.
func (t *tree) root() tlog.Hash {
	root := t.Edge[len(t.Edge)-1]
	for i := len(t.Edge) - 2; i >= 0; i-- {
		root = tlog.NodeHash(t.Edge[i], root)
	}
	return root
}
