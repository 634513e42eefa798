package evm

import "math/big"

// This is as much of RLP, Ethereum's encoding, as one transaction needs. It keeps
// go-ethereum out of the gate; the tests of package tx compare the two.

const (
	rlpString   = 0x80
	rlpList     = 0xc0
	rlpMaxShort = 55 // the longest content whose length fits in the prefix
)

func appendRLP(out []byte, kind byte, content []byte) []byte {
	if len(content) <= rlpMaxShort {
		out = append(out, kind+byte(len(content)))
	} else {
		length := big.NewInt(int64(len(content))).Bytes()
		out = append(out, kind+rlpMaxShort+byte(len(length)))
		out = append(out, length...)
	}
	return append(out, content...)
}

func appendRLPList(out, items []byte) []byte { return appendRLP(out, rlpList, items) }

func appendRLPString(out, content []byte) []byte {
	if len(content) == 1 && content[0] < rlpString {
		return append(out, content[0])
	}
	return appendRLP(out, rlpString, content)
}

func appendRLPNumbers(out []byte, numbers ...Amount) []byte {
	for _, n := range numbers {
		out = appendRLPString(out, n.int().Bytes())
	}
	return out
}

// An rlpReader splits off items without validating them.
type rlpReader struct{ rest []byte }

// take gives n bytes, or as many as are left.
func (r *rlpReader) take(n uint64) []byte {
	n = min(n, uint64(len(r.rest)))
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// next gives the content of the next string or list.
func (r *rlpReader) next() []byte {
	prefix := r.take(1)
	if len(prefix) == 0 || prefix[0] < rlpString {
		return prefix
	}
	length := uint64(prefix[0]-rlpString) % (rlpList - rlpString)
	if length > rlpMaxShort {
		length = lowUint64(r.take(length - rlpMaxShort))
	}
	return r.take(length)
}

func (r *rlpReader) uint64() uint64 { return lowUint64(r.next()) }

func lowUint64(bigEndian []byte) (n uint64) {
	for _, b := range bigEndian {
		n = n<<8 | uint64(b)
	}
	return n
}
