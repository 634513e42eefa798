// Package paged is an ordered map that is saved in pages and read back a page
// at a time, so that using a few keys costs the same however many it holds.
//
// It is a crit-bit tree, whose shape depends only on its keys. A subtree that
// outgrows a page is saved apart, and its parent keeps its SHA-256. So whatever
// vouches for the root vouches for every page.
package paged

import (
	"io/fs"
	"math"
	"math/bits"
	"sync"
)

// A Store holds the keys of all its Tables. The zero value is empty.
type Store struct {
	mu   sync.Mutex // reading loads pages and decodes values
	root *node
	// opened counts the nodes made since the Store was last packed, and kept those that were left then.
	opened, kept int

	pages   fs.FS
	rebuild func() (*Store, error)
	err     error
}

// leafBit is the bit of a node that holds a value.
const leafBit = math.MaxInt32

// A node is a leaf, or a branch whose keys all agree with key before bit, and differ there.
type node struct {
	key   string
	bit   int
	child [2]*node // nil in a pack, and in a branch whose page has not been read
	value any      // of a leaf: as it was put, or encoded. Of a pack: its subtree, encoded
	page  *digest  // of a branch that is saved as a page, and has not been touched since
}

func (n *node) isLeaf() bool   { return n.bit == leafBit }
func (n *node) isUnread() bool { return !n.isLeaf() && n.child[0] == nil && n.value == nil }

func bitAt(key string, bit int) int {
	if bit/8 >= len(key) {
		return 0
	}
	return int(key[bit/8] >> (7 - bit%8) & 1)
}

// firstDifference gives the first bit at which two keys differ, or leafBit if one begins with the other.
func firstDifference(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return 8*i + bits.LeadingZeros8(a[i]^b[i])
		}
	}
	return leafBit
}

// find gives a key's leaf, or nil. With touch, the pages above it will be saved again.
func (s *Store) find(key string, touch bool) *node {
	n := s.root
	for n != nil && !n.isLeaf() {
		if n.child[0] == nil && (firstDifference(key, n.key) < n.bit || !s.read(n)) {
			return nil
		}
		if touch {
			n.page = nil
		}
		n = n.child[bitAt(key, n.bit)]
	}
	if n == nil || n.key != key {
		return nil
	}
	return n
}

func (s *Store) put(key string, value any) {
	leaf := &node{key: key, bit: leafBit, value: value}
	s.opened += 2
	at := &s.root
	for n := *at; n != nil; n = *at {
		if bit := firstDifference(key, n.key); bit < n.bit {
			fork := &node{key: key, bit: bit, child: [2]*node{n, n}}
			fork.child[bitAt(key, bit)] = leaf
			*at = fork
			return
		}
		if n.isLeaf() {
			break
		}
		if !s.read(n) {
			return
		}
		n.page = nil
		at = &n.child[bitAt(key, n.bit)]
	}
	*at = leaf
}

// remove gives a subtree without the keys that begin with prefix.
func (s *Store) remove(n *node, prefix string) *node {
	switch {
	case n == nil || firstDifference(prefix, n.key) < n.bit:
		return n
	case n.bit >= 8*len(prefix):
		return nil
	case !s.read(n):
		return n
	}
	side := bitAt(prefix, n.bit)
	n.page = nil
	n.child[side] = s.remove(n.child[side], prefix)
	if n.child[side] == nil {
		return n.child[1-side]
	}
	return n
}

// Directions in which to walk.
const (
	ascending  = 0
	descending = 1
)

// next gives the first leaf, in a direction, that begins with prefix and lies beyond the key after, if that is not empty.
func (s *Store) next(n *node, prefix, after string, direction int) *node {
	if n == nil || firstDifference(prefix, n.key) < n.bit {
		return nil
	}
	if bit := firstDifference(after, n.key); bit < n.bit {
		if bitAt(after, bit) != direction {
			return nil
		}
		after = ""
	}
	if n.isLeaf() {
		if n.key == after {
			return nil
		}
		return n
	}
	if !s.read(n) {
		return nil
	}
	if found := s.next(n.child[direction], prefix, after, direction); found != nil {
		return found
	}
	return s.next(n.child[1-direction], prefix, after, direction)
}
