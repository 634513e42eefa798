package audit

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/vectors"
)

type merkleCase struct {
	File    string   `json:"file"`
	Index   uint64   `json:"leafIdx"`
	Size    uint64   `json:"treeSize"`
	Leaf    string   `json:"leafHash"`
	Root    string   `json:"root"`
	Size1   uint64   `json:"size1"`
	Size2   uint64   `json:"size2"`
	Root1   string   `json:"root1"`
	Root2   string   `json:"root2"`
	Proof   []string `json:"proof"`
	WantErr bool     `json:"wantErr"`
}

func checkpointText(size uint64, root string) []byte {
	return fmt.Appendf(nil, "origin\n%d\n%s\n\n— origin AAAAAAAA\n", size, root)
}

// The vectors' leaves are not entries and nobody signed their roots, so they
// take the steps of checkInclusion and checkConsistency that read and check hashes.
func (m *merkleCase) included() bool {
	lines := []string{cosign.ProofHeader, "extra AAAA", fmt.Sprint("index ", m.Index)}
	for _, hash := range m.Proof {
		lines = append(lines, cmp.Or(hash, "====")) // a blank line would end the path, not add an empty hash
	}
	p, err := cosign.ParseProof(append([]byte(strings.Join(lines, "\n")+"\n\n"), checkpointText(m.Size, m.Root)...))
	if err != nil {
		return false
	}
	now, err := ParseCheckpoint(p.Checkpoint)
	leaf, err2 := tlog.ParseHash(m.Leaf)
	return err == nil && err2 == nil && tlog.CheckRecord(p.Path, now.Size, now.Root, p.Index, leaf) == nil
}

func (m *merkleCase) consistent() bool {
	text, _ := json.Marshal(map[string]any{
		"spec": consistencySpec, "consistency": m.Proof,
		"earlier": string(checkpointText(m.Size1, m.Root1)), "checkpoint": string(checkpointText(m.Size2, m.Root2)),
	})
	p := readProof(new(check.Run), text, consistencySpec)
	if p == nil {
		return false
	}
	earlier, err := ParseCheckpoint([]byte(p.Earlier))
	now, err2 := ParseCheckpoint([]byte(p.Checkpoint))
	return err == nil && err2 == nil && tlog.CheckTree(p.Consistency, now.Size, now.Root, earlier.Size, earlier.Root) == nil
}

func TestMerkleVectors(t *testing.T) {
	for name, holds := range map[string]func(*merkleCase) bool{
		"inclusion": (*merkleCase).included, "consistency": (*merkleCase).consistent,
	} {
		cases := vectors.Load[[]merkleCase](t, vectors.Outside(t, "merkle/"+name+".json"))
		for _, m := range cases {
			// That case's roots are not 32 bytes long, so no checkpoint can hold them.
			want := !m.WantErr && !strings.Contains(m.File, "sizes-are-equal-one-and-proof-is-empty")
			if holds(&m) != want {
				t.Errorf("%s: want %t", m.File, want)
			}
		}
		if len(cases) != 98 {
			t.Errorf("%s has %d cases", name, len(cases))
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	f.Add(checkpointText(3, tlog.Hash{1}.String()))
	f.Add([]byte("\ufeffo\r\n+1\r\n" + tlog.Hash{}.String() + "\r\n\r\n— o A\r\n"))
	f.Add([]byte("o\r\r\n1\n" + tlog.Hash{}.String() + "\n\n0"))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := ParseCheckpoint(text)
		if err != nil {
			return
		}
		again, err := ParseCheckpoint(c.Note)
		if err != nil || again.Origin != c.Origin || again.Size != c.Size || again.Root != c.Root || c.Size < 1 || c.SignedBy([32]byte{9}) {
			t.Fatalf("%+v reads back as %+v, %v", c, again, err)
		}
	})
}
