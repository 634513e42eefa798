package payload

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

// levelName is the name of a sensitivity's folder.
type levelName string

func (n levelName) String() string { return string(n) }

// AllBuckets lists a home's buckets, of every sensitivity.
func AllBuckets(dir homedir.Dir) (all []Bucket, err error) {
	levels, err := os.ReadDir(dir.Path(Dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, level := range levels {
		if level.IsDir() {
			buckets, listErr := Buckets(dir, levelName(level.Name()))
			all, err = append(all, buckets...), errors.Join(err, listErr)
		}
	}
	return all, err
}

// eachLine visits the lines of the bucket's file that are not blank, whether or not they hold frames.
func (b Bucket) eachLine(dir homedir.Dir, visit func(line []byte) error) error {
	file, err := os.Open(b.Path(dir))
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			if err := visit(line); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
	}
}

// sortLine gives a line's frame, or says that the line is damaged. One that a crash cut short is neither.
func (b Bucket) sortLine(line []byte) (f *Frame, damaged bool) {
	frame, whole, err := parseFrame(line)
	inBucket := b.First <= frame.First && frame.First <= frame.Last && frame.Last < b.First+BucketSize
	if err == nil && whole && inBucket && !bytes.ContainsAny(frame.base64, " .") {
		return &frame, false
	}
	return nil, bytes.HasSuffix(line, []byte("."))
}

// CountDamaged counts the bucket's lines whose headers are damaged. It decrypts nothing.
func (b Bucket) CountDamaged(dir homedir.Dir) (count int, err error) {
	err = b.eachLine(dir, func(line []byte) error {
		if _, damaged := b.sortLine(line); damaged {
			count++
		}
		return nil
	})
	return count, err
}

// rewrite writes the bucket's file in another home, with what edit makes of each line. It writes none if that is nothing.
func (b Bucket) rewrite(dir, to homedir.Dir, edit func(line []byte) []byte) error {
	if err := disk.MkdirAll(filepath.Dir(b.Path(to))); err != nil {
		return err
	}
	empty := true
	err := homedir.WriteStream(b.Path(to), func(file io.Writer) error {
		w := bufio.NewWriter(file)
		err := b.eachLine(dir, func(line []byte) error {
			line = edit(line)
			empty = empty && len(line) == 0
			_, err := w.Write(line)
			return err
		})
		return errors.Join(err, w.Flush())
	})
	if err == nil && empty {
		err = disk.Remove(b.Path(to))
	}
	return err
}

// lineIf gives a line as a file holds it, or nothing.
func lineIf(wanted bool, line []byte) []byte {
	if !wanted {
		return nil
	}
	return append([]byte{'\n'}, line...)
}

// Split copies the bucket's lines to two other homes: the frames of the entries from an index on to the second, and all else to the first.
func (b Bucket) Split(dir homedir.Dir, from int64, before, after homedir.Dir) error {
	later := func(line []byte) bool {
		f, _ := b.sortLine(line)
		return f != nil && f.Last >= from
	}
	return errors.Join(
		b.rewrite(dir, before, func(line []byte) []byte { return lineIf(!later(line), line) }),
		b.rewrite(dir, after, func(line []byte) []byte { return lineIf(later(line), line) }))
}

// Mend gives each damaged line that still decrypts a new header, with the time that timeOf gives for its last entry.
// The other damaged lines go to the same bucket of another home, and are counted. The caller holds the home's lock.
func (b Bucket) Mend(dir, keepIn homedir.Dir, keys []age.Identity, timeOf func(index int64) int64) (unreadable int, err error) {
	mend := func(line []byte) (mended []byte, ok bool) {
		if _, damaged := b.sortLine(line); !damaged {
			return lineIf(true, line), true
		}
		frames, all := b.recoverFrames(line, keys)
		for _, f := range frames {
			f.At = timeOf(f.Last)
			mended = append(mended, f.line()...)
		}
		return mended, all
	}
	var beyondMending []byte
	err = b.eachLine(dir, func(line []byte) error {
		if _, ok := mend(line); !ok {
			beyondMending, unreadable = append(beyondMending, lineIf(true, line)...), unreadable+1
		}
		return nil
	})
	if err == nil && unreadable > 0 {
		err = errors.Join(disk.MkdirAll(filepath.Dir(b.Path(keepIn))), homedir.WriteFile(b.Path(keepIn), beyondMending))
	}
	if err != nil {
		return 0, err
	}
	return unreadable, b.rewrite(dir, dir, func(line []byte) []byte {
		mended, _ := mend(line)
		return mended
	})
}

// recoverFrames finds the age messages in a damaged line, and learns from each which entries it holds.
func (b Bucket) recoverFrames(line []byte, keys []age.Identity) (frames []Frame, all bool) {
	start := base64.StdEncoding.AppendEncode(nil, []byte("age-encryption.org/v1"))
	messages := bytes.Split(line, start)[1:]
	for _, rest := range messages {
		rest, _, _ = bytes.Cut(rest, []byte("."))
		f := Frame{base64: append(bytes.Clone(start), rest...)}
		payloads, err := f.Open(keys)
		if err != nil || len(payloads) == 0 {
			continue
		}
		f.First, f.Last = payloads[0].Index, payloads[len(payloads)-1].Index
		if b.First <= f.First && f.Last < b.First+BucketSize {
			frames = append(frames, f)
		}
	}
	return frames, len(frames) > 0 && len(frames) == len(messages)
}
