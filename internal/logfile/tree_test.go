package logfile

import (
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

func TestTheTreesEdgeGivesTlogsRootsAndTiles(t *testing.T) {
	var ours Tree
	var stored []tlog.Hash
	theirs := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	for n := range int64(4*TileSize + 1) {
		entry := [32]byte{byte(n), byte(n >> 8)}
		more, _ := tlog.StoredHashes(n, entry[:], theirs)
		stored = append(stored, more...)
		tile, whole := ours.Add(Leaf(entry))
		if root, _ := tlog.TreeHash(n+1, theirs); ours.Root() != root {
			t.Fatalf("the roots of %d leaves differ", n+1)
		}
		if whole != ((n+1)%TileSize == 0) || whole && tile != stored[tlog.StoredHashIndex(TileHeight, n/TileSize)] {
			t.Fatalf("the tile at leaf %d differs", n)
		}
	}
}
