package logfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// TileHeight is the level of the subtrees that the index keeps: 256 entries each.
const (
	TileHeight = 8
	TileSize   = 1 << TileHeight
)

// A Tree is the right edge of an RFC 6962 tree, which is all that appending needs.
type Tree struct {
	Size int64       `json:"size"`
	Edge []tlog.Hash `json:"edge"` // the whole subtrees, largest first
}

// Leaf is the Merkle leaf of an entry's hash.
func Leaf(hash [32]byte) tlog.Hash {
	var leaf [1 + len(hash)]byte // as tlog.RecordHash, in one call
	copy(leaf[1:], hash[:])
	return sha256.Sum256(leaf[:])
}

// Add appends a leaf. When that completes a tile, it gives the tile's hash.
func (t *Tree) Add(node tlog.Hash) (tile tlog.Hash, whole bool) {
	for level := range bits.TrailingZeros64(^uint64(t.Size)) {
		last := len(t.Edge) - 1
		node = tlog.NodeHash(t.Edge[last], node)
		t.Edge = t.Edge[:last]
		if level == TileHeight-1 {
			tile, whole = node, true
		}
	}
	t.Edge = append(t.Edge, node)
	t.Size++
	return tile, whole
}

// Root is the hash of a tree that is not empty.
func (t *Tree) Root() tlog.Hash {
	root := t.Edge[len(t.Edge)-1]
	for i := len(t.Edge) - 2; i >= 0; i-- {
		root = tlog.NodeHash(t.Edge[i], root)
	}
	return root
}

// IndexFile, in a home, saves a prover from reading the whole log. It holds a header, then
// for each tile its hash and the position after it. It is not trusted, and so not synced.
const (
	IndexFile   = "index"
	IndexHeader = "chit index 1\n"
	tileBytes   = tlog.HashSize + 16
)

// A Tile is a whole subtree, as the index lists it.
type Tile struct {
	Hash tlog.Hash
	End  Position
}

// Encode gives the bytes of the nth tile, and where in the index they belong.
func (t Tile) Encode(n int64) (data []byte, offset int64) {
	data = binary.BigEndian.AppendUint64(t.Hash[:], uint64(t.End.Segment))
	data = binary.BigEndian.AppendUint64(data, uint64(t.End.Offset))
	return data, int64(len(IndexHeader)) + n*tileBytes
}

// ParseIndex lists the tiles of an index.
func ParseIndex(index []byte) []Tile {
	index = bytes.TrimPrefix(index, []byte(IndexHeader))
	tiles := make([]Tile, 0, len(index)/tileBytes)
	for ; len(index) >= tileBytes; index = index[tileBytes:] {
		segment := binary.BigEndian.Uint64(index[tlog.HashSize:])
		offset := binary.BigEndian.Uint64(index[tlog.HashSize+8:])
		tiles = append(tiles, Tile{tlog.Hash(index[:tlog.HashSize]), Position{int64(segment), int64(offset)}})
	}
	return tiles
}
