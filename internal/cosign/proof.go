package cosign

import (
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"github.com/transparency-dev/formats/proof"
	"golang.org/x/mod/sumdb/tlog"
)

// ProofHeader is the first line of a tlog-proof.
const ProofHeader = "c2sp.org/tlog-proof@v1"

// A Proof is the parts of a tlog-proof, none of them checked.
type Proof struct {
	Extra      []byte
	Index      int64
	Path       tlog.RecordProof
	Checkpoint []byte
}

// FormatProof gives a tlog-proof that carries its entry as the extra data.
func FormatProof(entry []byte, index int64, path tlog.RecordProof, signed []byte) []byte {
	p := proof.TLogProof{Index: uint64(index), Checkpoint: signed, ExtraData: entry}
	for _, h := range path {
		p.Hashes = append(p.Hashes, h)
	}
	return p.Marshal()
}

// ParseProof reads what FormatProof made. The library's own parser stops at
// lines of 64 KiB, which an entry can pass.
func ParseProof(text []byte) (p Proof, err error) {
	head, checkpoint, _ := strings.Cut(string(text), "\n\n")
	lines := strings.SplitN(head, "\n", 3+64)
	if len(lines) < 3 || lines[0] != ProofHeader || !strings.HasPrefix(lines[1], "extra ") {
		return p, errors.New("it is not a tlog-proof with a line of extra data, in which chit puts the entry")
	}
	p.Extra, err = base64.StdEncoding.Strict().DecodeString(lines[1][len("extra "):])
	if err != nil {
		return p, errors.New("its extra data is not base64")
	}
	p.Index, _ = strconv.ParseInt(strings.TrimPrefix(lines[2], "index "), 10, 62)
	if p.Index < 0 || lines[2] != "index "+strconv.FormatInt(p.Index, 10) {
		return p, errors.New("its third line is not the word index and a number")
	}
	for _, line := range lines[3:] {
		h, err := tlog.ParseHash(line)
		if err != nil || h.String() != line {
			return p, errors.New("a line of its path is not a hash in base64")
		}
		p.Path = append(p.Path, h)
	}
	p.Checkpoint = []byte(checkpoint)
	return p, nil
}
