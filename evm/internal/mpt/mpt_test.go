package mpt

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/trie"
)

type list [][]byte

func (l list) Len() int                           { return len(l) }
func (l list) EncodeIndex(i int, w *bytes.Buffer) { w.Write(l[i]) }

// random makes values of up to longest bytes. Short ones give nodes that are held in place.
func random(n, longest int) list {
	source := rand.NewChaCha8([32]byte{byte(n), byte(longest)})
	values := make(list, n)
	for i := range values {
		values[i] = make([]byte, 1+rand.New(source).IntN(longest))
		_, _ = source.Read(values[i])
	}
	return values
}

func TestRootsAreGoEthereumsAndEveryPathLeadsToItsValue(t *testing.T) {
	for _, longest := range []int{2, 40, 300} {
		for _, n := range []int{0, 1, 2, 3, 15, 16, 17, 33, 127, 128, 129, 130, 145, 256, 257, 258, 300} {
			values := random(n, longest)
			want := types.DeriveSha(values, trie.NewStackTrie(nil))
			for i := n; i >= 0; i -= 1 + i/20 {
				root, path := Prove(values, uint64(i))
				got, err := Follow(want, uint64(i), path)
				if root != want || i == n && err == nil || i < n && !bytes.Equal(got, values[i]) {
					t.Fatalf("item %d of %d: root %s, want %s; value %x, %v", i, n, root, want, got, err)
				}
			}
		}
	}
}

func TestADamagedPathOrAnotherIndexNeverYieldsAnotherValue(t *testing.T) {
	values := random(140, 60)
	for _, index := range []uint64{0, 1, 127, 128, 139} {
		root, path := Prove(values, index)
		for other := range uint64(300) {
			if got, err := Follow(root, other, path); err == nil && (other >= 140 || !bytes.Equal(got, values[other])) {
				t.Fatalf("the path to %d gave %x for %d", index, got, other)
			}
		}
		damaged := [][]hexutil.Bytes{append(slices.Clone(path), path[0])}
		for i, node := range path {
			damaged = append(damaged, slices.Delete(slices.Clone(path), i, i+1))
			for j := range node {
				changed := slices.Clone(path)
				changed[i] = slices.Clone(node)
				changed[i][j] ^= 1
				damaged = append(damaged, changed)
			}
		}
		for _, bad := range damaged {
			if _, err := Follow(root, index, bad); err == nil {
				t.Fatalf("a damaged path to %d was followed: %s", index, bad)
			}
		}
	}
}

// The root is the node's own hash, as it would be under a made-up header.
func FuzzFollow(f *testing.F) {
	for n := range 4 {
		_, path := Prove(random(n+1, 2), 0)
		f.Add([]byte(path[0]), uint64(0))
	}
	f.Fuzz(func(t *testing.T, node []byte, index uint64) {
		if value, err := Follow(crypto.Keccak256Hash(node), index, []hexutil.Bytes{node}); err == nil && !bytes.Contains(node, value) {
			t.Fatalf("%x is not in the node", value)
		}
	})
}
