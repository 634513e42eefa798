package payload

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"

	"filippo.io/age"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

// Dir is the folder of a home that holds its payloads.
const Dir = "payloads"

// BucketSize is how many entries share a file. Erasing rewrites one file at a time.
const BucketSize = 1024

// A Bucket is the file for one sensitivity and one range of entries. Each line
// is a Frame: "payloads-1 FIRST LAST TIME BASE64".
type Bucket struct {
	Sensitivity string `json:"sensitivity"` // its name
	First       int64  `json:"first"`
}

// BucketOf finds where an entry's payload belongs.
func BucketOf(level fmt.Stringer, index int64) Bucket {
	return Bucket{level.String(), index - index%BucketSize}
}

// Path is the bucket's file.
func (b Bucket) Path(dir homedir.Dir) string {
	return dir.Path(Dir, b.Sensitivity, fmt.Sprintf("%012d", b.First))
}

// Buckets lists those of one sensitivity, oldest first.
func Buckets(dir homedir.Dir, level fmt.Stringer) ([]Bucket, error) {
	entries, err := os.ReadDir(dir.Path(Dir, level.String()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var list []Bucket
	for _, entry := range entries {
		if first, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			list = append(list, Bucket{level.String(), first})
		}
	}
	return list, err
}

const frameVersion = "payloads-1"

// A Frame is the payloads of one commit within a bucket, as one age message.
type Frame struct {
	First, Last int64 // entries
	At          int64
	base64      []byte
}

// NewFrame encrypts payloads, which are in order, that were made at a time.
func NewFrame(to age.Recipient, at int64, payloads []*Payload) (Frame, error) {
	sealed, err := Seal(to, payloads...)
	first, last := payloads[0].Index, payloads[len(payloads)-1].Index
	return Frame{first, last, at, base64.StdEncoding.AppendEncode(nil, sealed)}, err
}

// Open decrypts the frame.
func (f Frame) Open(keys []age.Identity) ([]*Payload, error) {
	sealed, err := base64.StdEncoding.AppendDecode(nil, f.base64)
	if err != nil {
		return nil, err
	}
	return Open(sealed, keys)
}

// The line break comes first, so that a line torn by a crash cannot swallow the next.
func (f Frame) line() []byte {
	line := fmt.Appendf(make([]byte, 0, len(f.base64)+80), "\n%s %d %d %d ", frameVersion, f.First, f.Last, f.At)
	return append(append(line, f.base64...), '.')
}

// parseFrame is false for a line that a crash cut short, which no answer ever depended on.
func parseFrame(line []byte) (f Frame, whole bool, err error) {
	line, whole = bytes.CutSuffix(bytes.TrimSpace(line), []byte("."))
	fields := bytes.SplitN(line, []byte(" "), 5)
	if !whole || len(fields) < 5 {
		return f, false, nil
	}
	f.base64 = fields[4]
	if _, err := fmt.Sscanf(string(line[:len(line)-len(f.base64)]), frameVersion+" %d %d %d", &f.First, &f.Last, &f.At); err != nil {
		return f, false, errors.New("it holds a line that this version of chit cannot read")
	}
	return f, true, nil
}

// Frames yields the bucket's frames, and none if it has no file.
func (b Bucket) Frames(dir homedir.Dir) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		file, err := os.Open(b.Path(dir))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(Frame{}, err)
			}
			return
		}
		defer file.Close()
		for lines := bufio.NewReader(file); ; {
			line, readErr := lines.ReadBytes('\n')
			f, whole, err := parseFrame(line)
			if readErr != nil && !errors.Is(readErr, io.EOF) {
				err = readErr
			}
			if err != nil {
				yield(f, fmt.Errorf("%s: %w", file.Name(), err))
				return
			}
			if whole && !yield(f, nil) || readErr != nil {
				return
			}
		}
	}
}

func (b Bucket) stagedPath(dir homedir.Dir) string { return b.Path(dir) + ".next" }

// Stage writes the bucket's replacement beside it. Edit gives what becomes of
// each frame, or nil to drop it. The caller holds the home's lock until Replace.
func (b Bucket) Stage(dir homedir.Dir, edit func(Frame) (*Frame, error)) error {
	file, err := disk.Open(b.stagedPath(dir), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	for f, readErr := range b.Frames(dir) {
		var kept *Frame
		err = readErr
		if err == nil {
			kept, err = edit(f)
		}
		if err != nil {
			break
		} else if kept != nil {
			_, _ = w.Write(kept.line()) // Flush reports it
		}
	}
	if err = errors.Join(err, w.Flush(), file.Sync(), file.Close(), disk.SyncDir(filepath.Dir(file.Name()))); err != nil {
		b.Discard(dir)
	}
	return err
}

// Discard drops what Stage wrote.
func (b Bucket) Discard(dir homedir.Dir) { _ = disk.Remove(b.stagedPath(dir)) }

// Replace puts what Stage wrote in the bucket's place. It may be repeated after a crash.
func (b Bucket) Replace(dir homedir.Dir) error {
	path := b.Path(dir)
	if err := disk.Rename(b.stagedPath(dir), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		_ = disk.Remove(path)
	}
	return disk.SyncDir(filepath.Dir(path))
}
