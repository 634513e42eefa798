package paged

import "cmp"

// A key takes about three times as much memory in nodes as it does encoded. So a large Store
// holds its small subtrees encoded, as packs, and opens each again when it is needed.
const (
	packSize = 1 << 10 // the most that a pack holds
	// minOpened is how many nodes may be made between two packings. A Store that stays below it is never packed.
	minOpened   = 1 << 15
	leafFraming = 5 // about the size of a leaf's kind and its two lengths
)

func (n *node) isPacked() bool { return !n.isLeaf() && n.value != nil }

// close makes a pack of a branch, given its encoding.
func (n *node) close(text string) {
	n.key = n.prefix()
	n.child = [2]*node{}
	n.value = encoded(text)
}

// unpack gives a pack its two children, which may be packs in turn.
func (s *Store) unpack(n *node) bool {
	top, err := parse(string(n.value.(encoded)))
	if err != nil {
		s.err = err
		return false
	}
	n.child, n.value = top.child, nil
	s.opened += len(n.child)
	return true
}

// pack takes the next subtree as a pack. It gives nil, and takes nothing, unless that is a branch which fits one and names no page.
func (p *parser) pack() *node {
	scan := parser{rest: p.rest[:min(len(p.rest), packSize)]}
	size := len(scan.rest)
	var first, last string
	for missing := 1; missing > 0; {
		switch kind := scan.take(1); {
		case scan.bad || kind[0] != kindBranch && kind[0] != kindLeaf:
			return nil
		case kind[0] == kindBranch:
			missing++
		default:
			last = scan.take(scan.number())
			first = cmp.Or(first, last)
			scan.take(scan.number())
			missing--
		}
	}
	bit := firstDifference(first, last)
	if scan.bad || bit == leafBit {
		return nil
	}
	return &node{key: first, bit: bit, value: encoded(p.take(size - len(scan.rest)))}
}

// encodedSize guesses the size of what is in memory of a subtree, once it is encoded.
func encodedSize(n *node) int {
	const usualValue = 64
	text, isEncoded := n.value.(encoded)
	switch {
	case n.isPacked():
		return len(text)
	case n.isLeaf() && isEncoded:
		return len(n.key) + len(text) + leafFraming
	case n.child[0] == nil:
		return len(n.key) + usualValue
	}
	return 1 + encodedSize(n.child[0]) + encodedSize(n.child[1])
}

// Shrink frees memory if much has been put or read since it last did. As after Save, no pointer that a table gave may be changed.
func (s *Store) Shrink() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opened >= max(minOpened, s.kept) && s.root != nil {
		s.opened, s.kept = 0, 0
		s.pack(s.root)
	}
}

// pack closes the largest subtrees below n that fit a pack. It gives about the size of n's encoding, or more than a pack holds.
func (s *Store) pack(n *node) (size int) {
	switch {
	case n.isLeaf():
		return len(n.key) + len(s.encodeValue(n, true)) + leafFraming
	case n.isPacked():
		return len(n.value.(encoded))
	case n.isUnread():
		return pageSize
	}
	sizes := [2]int{s.pack(n.child[0]), s.pack(n.child[1])}
	size = 1 + sizes[0] + sizes[1]
	if size <= packSize {
		return size
	}
	for i, child := range n.child {
		if sizes[i] <= packSize && child.child[0] != nil {
			child.close(string(s.encode(make([]byte, 0, packSize), child, nil)))
		}
	}
	n.key = n.child[0].key // its own may keep the text of an earlier pack in memory
	s.kept += len(n.child)
	return size
}
