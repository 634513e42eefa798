package paged

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-json-experiment/json"
)

// pageSize is the size past which a subtree is saved apart. Its file starts with its length, so it can be overwritten in place.
const pageSize = 4 << 10

// A node is saved as one of these bytes, and what the comment names. A text has its length before it.
const (
	kindLeaf   = 'v' // its key and its value, as texts
	kindBranch = 'b' // its two children
	kindPage   = 'p' // its bit, its prefix as a text, and the page's digest
)

type digest = [sha256.Size]byte

var errMalformed = errors.New("a page is malformed")

// Open goes on from a root that Save gave. If a page then proves missing or changed,
// all that is unread is taken from rebuild, which must give the Store as it was at that root.
func Open(root []byte, pages fs.FS, rebuild func() (*Store, error)) (*Store, error) {
	s := &Store{pages: pages, rebuild: rebuild}
	if len(root) == 0 {
		return s, nil
	}
	var err error
	s.root, err = parse(string(root))
	if err == nil && !hasUnread(s.root) {
		s.pages = nil
	}
	return s, err
}

func hasUnread(n *node) bool {
	return n.isUnread() || n.child[0] != nil && (hasUnread(n.child[0]) || hasUnread(n.child[1]))
}

// HasUnread reports whether the Store may still need the files of its pages.
func (s *Store) HasUnread() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pages != nil && s.root != nil
}

// Err says why a page or a value could not be had. From then on no answer of the Store can be trusted.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// prefix is what all the keys of a branch begin with, filled up to a byte with zeros.
func (n *node) prefix() string {
	text := []byte(n.key[:n.bit/8+1])
	text[n.bit/8] &^= 0xff >> (n.bit % 8)
	return string(text)
}

// pageName depends on a branch's place alone, so a page replaces its earlier version.
func (n *node) pageName() string {
	sum := sha256.Sum256(append(binary.AppendUvarint(nil, uint64(n.bit)), n.prefix()...))
	return hex.EncodeToString(sum[:10])
}

// read gives a branch its children, and reports whether it could.
func (s *Store) read(n *node) bool {
	if n.isPacked() {
		return s.unpack(n)
	}
	if !n.isUnread() {
		return true
	}
	if s.err != nil {
		return false
	}
	if s.pages == nil {
		s.err = errMalformed
		return false
	}
	file, _ := fs.ReadFile(s.pages, n.pageName())
	p := parser{rest: string(file)}
	if text := p.take(p.number()); sha256.Sum256([]byte(text)) == *n.page {
		if top, err := parse(text); err == nil && top.bit == n.bit && top.child[0] != nil {
			n.child = top.child
			return true
		}
	}
	whole, err := s.rebuild()
	if err == nil {
		err = graft(s.root, whole.root)
	}
	if err != nil {
		s.err = fmt.Errorf("a page of the cached state is damaged, and it cannot be made again: %w", err)
	}
	return err == nil
}

// graft fills the unread branches of a tree from a whole one, and has every page saved again.
func graft(n, whole *node) error {
	if n.isLeaf() || n.isPacked() {
		return nil
	}
	if !n.isUnread() {
		n.page = nil
		return errors.Join(graft(n.child[0], whole), graft(n.child[1], whole))
	}
	for whole != nil && whole.bit < n.bit {
		whole = whole.child[bitAt(n.key, whole.bit)]
	}
	if whole == nil || whole.bit != n.bit || whole.isPacked() || whole.prefix() != n.prefix() {
		return errors.New("it holds what the log does not")
	}
	n.child, n.page = whole.child, nil
	return nil
}

// ReadAll reads every page that is still unread, after which the Store needs its files no more.
func (s *Store) ReadAll() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readBelow(s.root)
	if s.err == nil {
		s.pages = nil
	}
	return s.err
}

func (s *Store) readBelow(n *node) {
	if n != nil && !n.isLeaf() && !n.isPacked() && s.read(n) {
		s.readBelow(n.child[0])
		s.readBelow(n.child[1])
	}
}

// Save gives the root, and hands write each page that may have changed since the last time.
// With a nil write it gives the whole Store as the root, and the next Save is as it would have been.
func (s *Store) Save(write func(name string, page []byte)) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.root == nil {
		return nil, s.err
	}
	var room []byte
	if write == nil {
		room = make([]byte, 0, encodedSize(s.root)) // growing to a large root would leave several times its size as garbage
	}
	root := s.encode(room, s.root, write)
	return root, s.err
}

func (s *Store) encode(dst []byte, n *node, write func(string, []byte)) []byte {
	switch {
	case n.isLeaf():
		return appendText(appendText(append(dst, kindLeaf), n.key), s.encodeValue(n, write != nil))
	case n.isPacked():
		return append(dst, n.value.(encoded)...)
	case n.page != nil && write != nil:
		return n.appendReference(dst)
	case !s.read(n):
		return dst
	}
	start := len(dst)
	dst = s.encode(append(dst, kindBranch), n.child[0], write)
	dst = s.encode(dst, n.child[1], write)
	if write == nil || len(dst)-start <= pageSize {
		return dst
	}
	n.page = new(sha256.Sum256(dst[start:]))
	write(n.pageName(), appendText(nil, string(dst[start:])))
	return n.appendReference(dst[:start])
}

// encodeValue gives a leaf's value as JSON. With keep, it stays so until it is next read.
func (s *Store) encodeValue(n *node, keep bool) string {
	if text, ok := n.value.(encoded); ok {
		return string(text)
	}
	text, err := json.Marshal(n.value, JSONOptions())
	if err != nil {
		s.err = err
	} else if keep {
		n.value = encoded(text)
	}
	return string(text)
}

func (n *node) appendReference(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, kindPage), uint64(n.bit))
	return append(appendText(dst, n.prefix()), n.page[:]...)
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// maxDepth bounds the parser's stack on a root that nothing has vouched for yet.
const maxDepth = 1 << 16

type parser struct {
	rest string
	bad  bool
}

// parse gives the top of a subtree, below which all that fits a pack is left as one.
func parse(text string) (*node, error) {
	p := &parser{rest: text}
	n := p.node(0)
	if p.bad || p.rest != "" {
		return nil, errMalformed
	}
	return n, nil
}

func (p *parser) node(depth int) *node {
	if depth > 0 {
		if pack := p.pack(); pack != nil {
			return pack
		}
	}
	switch kind := p.take(1); {
	case p.bad || depth > maxDepth:
	case kind[0] == kindLeaf:
		return &node{key: p.take(p.number()), bit: leafBit, value: encoded(p.take(p.number()))}
	case kind[0] == kindPage:
		n := &node{bit: p.number(), key: p.take(p.number()), page: new(digest)}
		copy(n.page[:], p.take(sha256.Size))
		if n.bit/8+1 == len(n.key) {
			return n
		}
	case kind[0] == kindBranch:
		left, right := p.node(depth+1), p.node(depth+1)
		if p.bad {
			return nil
		}
		if bit := firstDifference(left.key, right.key); bit < min(left.bit, right.bit) && left.key < right.key {
			return &node{key: left.key, bit: bit, child: [2]*node{left, right}}
		}
	}
	p.bad = true
	return nil
}

func (p *parser) number() int {
	if p.rest != "" && p.rest[0] < 0x80 && !p.bad {
		return int(p.take(1)[0])
	}
	value, n := binary.Uvarint([]byte(p.rest[:min(len(p.rest), binary.MaxVarintLen32)]))
	p.bad = p.bad || n <= 0 || value >= leafBit
	if p.bad {
		return 0
	}
	p.rest = p.rest[n:]
	return int(value)
}

func (p *parser) take(size int) (text string) {
	p.bad = p.bad || size > len(p.rest)
	if !p.bad {
		text, p.rest = p.rest[:size], p.rest[size:]
	}
	return text
}
