// Package mpt makes and follows paths in the Merkle-Patricia trie of a list, as
// Ethereum keeps a block's transactions and receipts: item i is stored under
// the RLP of i.
//
// go-ethereum's trie package does the same, but imports its database, metrics,
// syslog and KZG code. That adds about a megabyte to each binary, and over a
// third to the processor time of starting one, which a hook pays at every tool
// call. The tests compare the two.
package mpt

import (
	"bytes"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"
)

const (
	branchSize = 17 // sixteen children and a value, which a list's trie never uses
	oddFlag    = 1
	leafFlag   = 2
)

var (
	errAbsent    = errors.New("the trie holds nothing at that index")
	errMalformed = errors.New("a node of the path is malformed")
)

type item struct{ key, value []byte } // the key in nibbles

// Prove gives the root of the trie of values, and the nodes from it to values[index].
func Prove(values [][]byte, index uint64) (root common.Hash, path []hexutil.Bytes) {
	items := make([]item, len(values))
	for i, value := range values {
		items[i] = item{keyOf(uint64(i)), value}
	}
	slices.SortFunc(items, func(a, b item) int { return bytes.Compare(a.key, b.key) })
	p := prover{key: keyOf(index)}
	root = crypto.Keccak256Hash(p.node(items, 0))
	slices.Reverse(p.path)
	return root, p.path
}

type prover struct {
	key  []byte
	path []hexutil.Bytes
}

// node encodes the subtrie of items, whose keys agree in the first depth nibbles.
func (p *prover) node(items []item, depth int) []byte {
	if len(items) == 0 {
		return rlp.EmptyString
	}
	first, last := items[0].key, items[len(items)-1].key
	shared := depth
	for shared < len(first) && first[shared] == last[shared] {
		shared++
	}
	w := rlp.NewEncoderBuffer(nil)
	list := w.List()
	switch {
	case len(items) == 1:
		w.WriteBytes(compact(first[depth:], leafFlag))
		w.WriteBytes(items[0].value)
	case shared > depth:
		w.WriteBytes(compact(first[depth:shared], 0))
		writeChild(w, p.node(items, shared))
	default:
		for nibble := range byte(branchSize) {
			n := 0
			for n < len(items) && items[n].key[depth] == nibble {
				n++
			}
			writeChild(w, p.node(items[:n], depth+1))
			items = items[n:]
		}
	}
	w.ListEnd(list)
	node := w.ToBytes()
	if bytes.HasPrefix(p.key, first[:depth]) && (depth == 0 || len(node) >= common.HashLength) {
		p.path = append(p.path, node)
	}
	return node
}

// writeChild refers to a node by its hash, or in place if it is shorter than one.
func writeChild(w rlp.EncoderBuffer, node []byte) {
	if len(node) >= common.HashLength {
		w.WriteBytes(crypto.Keccak256(node))
	} else {
		_, _ = w.Write(node) // a buffer takes all it is given
	}
}

// Follow gives the value that path proves to be at index under root.
func Follow(root common.Hash, index uint64, path []hexutil.Bytes) ([]byte, error) {
	key := keyOf(index)
	next := append([]byte{0x80 + common.HashLength}, root[:]...)
	for {
		kind, hash, _, err := rlp.Split(next)
		switch {
		case err != nil:
			return nil, errMalformed
		case kind == rlp.List: // a node in place
		case len(hash) == 0:
			return nil, errAbsent
		case len(path) == 0:
			return nil, errors.New("the path ends early")
		case !bytes.Equal(crypto.Keccak256(path[0]), hash):
			return nil, errors.New("a node does not have the hash that the one before it names")
		default:
			next, path = path[0], path[1:]
		}
		var leaf bool
		next, key, leaf, err = step(next, key)
		if err != nil {
			return nil, err
		}
		if leaf {
			if len(path) > 0 {
				return nil, errors.New("the path goes on after its leaf")
			}
			value, _, err := rlp.SplitString(next)
			return value, err
		}
	}
}

// step goes down one node. It uses up some of key unless it reaches a leaf.
func step(node, key []byte) (next, rest []byte, leaf bool, err error) {
	var fields []rlp.RawValue
	if rlp.DecodeBytes(node, &fields) != nil || len(fields) != 2 && len(fields) != branchSize {
		return nil, nil, false, errMalformed
	}
	if len(fields) == branchSize {
		if len(key) == 0 {
			return nil, nil, false, errAbsent
		}
		return fields[key[0]], key[1:], false, nil
	}
	packed, _, err := rlp.SplitString(fields[0])
	if err != nil || len(packed) == 0 {
		return nil, nil, false, errMalformed
	}
	flags := packed[0] >> 4
	part := nibbles(packed)[2-flags&oddFlag:]
	leaf = flags&leafFlag != 0
	rest, found := bytes.CutPrefix(key, part)
	switch {
	case flags > leafFlag|oddFlag || !leaf && len(part) == 0:
		return nil, nil, false, errMalformed
	case !found || leaf && len(rest) > 0:
		return nil, nil, false, errAbsent
	}
	return fields[1], rest, leaf, nil
}

func keyOf(index uint64) []byte { return nibbles(rlp.AppendUint64(nil, index)) }

func nibbles(packed []byte) []byte {
	out := make([]byte, 0, 2*len(packed))
	for _, b := range packed {
		out = append(out, b>>4, b&15)
	}
	return out
}

// compact is the hex-prefix encoding of part of a key.
func compact(part []byte, flags byte) []byte {
	out := []byte{flags << 4}
	if len(part)%2 == 1 {
		out[0] |= oddFlag<<4 | part[0]
		part = part[1:]
	}
	for pair := range slices.Chunk(part, 2) {
		out = append(out, pair[0]<<4|pair[1])
	}
	return out
}
