package audit

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/logfile"
)

// A Prover reads single entries of a log and proves things about it, up to its
// checkpoint. It takes no lock. With the home's index it reads a few hundred
// entries; without, it reads the log once. It checks no signature: the entries
// and proofs that it gives agree with Checkpoint, and the caller judges that.
type Prover struct {
	Checkpoint *Checkpoint

	dir      fs.FS
	segments []logfile.Segment
	levels   [][]tlog.Hash      // of whole subtrees, from the tiles up
	ends     []logfile.Position // of each tile
	tiles    map[int64]*tile
}

type tile struct {
	lines  [][]byte
	leaves []tlog.Hash
}

// NewProver opens a log at its latest checkpoint.
//
// If the log falls short of its home's high-water mark, the error is ErrInvalid. With that error, or with one
// that says that the mark cannot serve, there is a Prover too, for reading the entries that are left.
func NewProver(from Source) (p *Prover, err error) {
	ends := logfile.ReadEnds(from.Log, from.Home)
	if ends.OwnErr != nil {
		return nil, fmt.Errorf("the log's checkpoint: %w", ends.OwnErr)
	}
	p = &Prover{dir: from.Log, Checkpoint: (*Checkpoint)(ends.Own)}
	// A power cut can leave the checkpoint behind the mark, in a log that is whole.
	if ends.Mark != nil && ends.Mark.Size > ends.Own.Size {
		if _, err := Read(from, ReadOptions{}); err == nil {
			p.Checkpoint = (*Checkpoint)(ends.Mark)
		}
	}
	p.segments, err = logfile.List(from.Log)
	if err != nil {
		return nil, err
	}
	var index []byte
	if from.Home != nil {
		index, _ = fs.ReadFile(from.Home, logfile.IndexFile)
	}
	err = p.build(logfile.ParseIndex(index))
	if err != nil && len(index) > 0 {
		err = p.build(nil)
	}
	if err != nil {
		return nil, err
	}
	return p, p.checkMark(from, ends)
}

// checkMark reads the whole log only if the checkpoint does not cover the mark, for the verifier to say why.
func (p *Prover) checkMark(from Source, ends logfile.Ends) error {
	switch mark := ends.Mark; {
	case ends.MarkErr != nil:
		return fmt.Errorf("%w; `chit doctor` says how to mend the home", ends.MarkErr)
	case mark == nil:
		return nil
	case mark.Size <= p.Checkpoint.Size:
		if root, err := p.Root(mark.Size); err == nil && root == mark.Root {
			return nil
		}
	}
	_, err := Read(from, ReadOptions{})
	return err
}

// build takes the tiles that the index has, reads the rest, and requires the checkpoint's root.
func (p *Prover) build(index []logfile.Tile) error {
	var level []tlog.Hash
	p.ends, p.tiles = nil, map[int64]*tile{}
	for n := range p.Checkpoint.Size / logfile.TileSize {
		if n < int64(len(index)) {
			level = append(level, index[n].Hash)
			p.ends = append(p.ends, index[n].End)
			continue
		}
		t, end, err := p.readTile(n)
		if err != nil {
			return err
		}
		level, p.ends = append(level, subtree(t.leaves)), append(p.ends, end)
	}
	p.levels = [][]tlog.Hash{level}
	for len(level) > 1 {
		below := level
		level = make([]tlog.Hash, len(below)/2)
		for i := range level {
			level[i] = tlog.NodeHash(below[2*i], below[2*i+1])
		}
		p.levels = append(p.levels, level)
	}
	root, err := p.Root(p.Checkpoint.Size)
	if err == nil && root != p.Checkpoint.Root {
		err = errDisagrees
	}
	return err
}

var errDisagrees = errors.New("the log's entries do not agree with its checkpoint; run `chit verify` on it")

func subtree(leaves []tlog.Hash) tlog.Hash {
	if half := len(leaves) / 2; half > 0 {
		return tlog.NodeHash(subtree(leaves[:half]), subtree(leaves[half:]))
	}
	return leaves[0]
}

func (p *Prover) readTile(n int64) (*tile, logfile.Position, error) {
	var start logfile.Position
	if n > 0 {
		start = p.ends[n-1]
	}
	lines, t := logfile.NewReader(p.dir, p.segments, start, n*logfile.TileSize), new(tile)
	defer lines.Close()
	var parser canon.Parser
	var scratch []byte
	for range min(logfile.TileSize, p.Checkpoint.Size-n*logfile.TileSize) {
		item, _ := lines.Next()
		doc, err := parser.Parse(item.Text)
		if err != nil {
			return nil, start, errors.Join(lines.Err(), errDisagrees)
		}
		scratch = hashed(scratch[:0], doc)
		t.lines = append(t.lines, bytes.Clone(item.Text))
		t.leaves = append(t.leaves, logfile.Leaf(sha256.Sum256(scratch)))
	}
	return t, lines.End, nil
}

// tile reads a tile, and compares a whole one with the hash that the root was built on.
func (p *Prover) tile(n int64) (*tile, error) {
	if t := p.tiles[n]; t != nil {
		return t, nil
	}
	t, _, err := p.readTile(n)
	if err == nil && len(t.leaves) == logfile.TileSize && subtree(t.leaves) != p.levels[0][n] {
		err = errDisagrees
	}
	if err != nil {
		return nil, err
	}
	// The last, partial tile stays: only build has checked it against the root.
	if len(p.tiles) > 16 {
		maps.DeleteFunc(p.tiles, func(_ int64, old *tile) bool { return len(old.leaves) == logfile.TileSize })
	}
	p.tiles[n] = t
	return t, nil
}

// ReadHashes makes a Prover a tlog.HashReader.
func (p *Prover) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		if (n+1)<<level > p.Checkpoint.Size {
			return nil, fmt.Errorf("the log has only %d entries", p.Checkpoint.Size)
		}
		if level >= logfile.TileHeight {
			hashes[i] = p.levels[level-logfile.TileHeight][n]
			continue
		}
		t, err := p.tile(n << level / logfile.TileSize)
		if err != nil {
			return nil, err
		}
		hashes[i] = subtree(t.leaves[n<<level%logfile.TileSize:][:1<<level])
	}
	return hashes, nil
}

// Root is the Merkle root of the log's first entries.
func (p *Prover) Root(size int64) (tlog.Hash, error) { return tlog.TreeHash(size, p) }

// Line is the text of one entry.
func (p *Prover) Line(index int64) ([]byte, error) {
	if index < 0 || index >= p.Checkpoint.Size {
		return nil, fmt.Errorf("the log has entries 0 to %d, not %d", p.Checkpoint.Size-1, index)
	}
	t, err := p.tile(index / logfile.TileSize)
	if err != nil {
		return nil, err
	}
	return t.lines[index%logfile.TileSize], nil
}

// Inclusion proves that an entry is under the checkpoint.
func (p *Prover) Inclusion(index int64) (tlog.RecordProof, error) {
	return tlog.ProveRecord(p.Checkpoint.Size, index, p)
}

// Consistency proves that the checkpoint extends the log as it was at an earlier size.
func (p *Prover) Consistency(size int64) (tlog.TreeProof, error) {
	if size == 0 {
		return nil, nil
	}
	return tlog.ProveTree(p.Checkpoint.Size, size, p)
}
