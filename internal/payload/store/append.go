package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// Append adds a frame durably. The caller holds the home's lock.
func (b Bucket) Append(dir homedir.Dir, f payload.Frame) error {
	file, err := b.Write(dir, f)
	if err != nil {
		return err
	}
	return errors.Join(file.SyncData(), file.Close())
}

// Write is Append up to the sync. The caller must sync the file and close it.
func (b Bucket) Write(dir homedir.Dir, f payload.Frame) (*disk.File, error) {
	file, err := disk.Open(b.Path(dir), os.O_WRONLY|os.O_APPEND)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = b.create(dir)
	}
	if err != nil {
		return nil, err
	}
	if _, err := f.WriteTo(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	file.StartWriting()
	return file, nil
}

// create makes the bucket's file, and makes its name and its folders' durable.
func (b Bucket) create(dir homedir.Dir) (*disk.File, error) {
	path := b.Path(dir)
	if err := disk.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := disk.Open(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(disk.SyncDir(filepath.Dir(path)), disk.SyncDir(dir.Path(payload.Dir)), disk.SyncDir(string(dir))); err != nil {
		return nil, errors.Join(err, file.Close(), disk.Remove(path))
	}
	return file, nil
}

// DropFrom cuts off the frames, whole or torn, of the entries from index on. They are from a commit
// that never reached the log, and no erasure could find them. The caller holds the home's lock.
func (b Bucket) DropFrom(dir homedir.Dir, index int64) error {
	file, err := disk.Open(b.Path(dir), os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	keep := info.Size()
	for end := keep; end > 0; {
		start, head, err := lastLine(file, end)
		if err != nil {
			return err
		}
		var first, last int64
		var version string
		// A line without a header was torn before any payload, or is damage, which is not for this to remove.
		if _, err := fmt.Sscanf(string(head), "%s %d %d ", &version, &first, &last); err == nil {
			if first < index || last < first || last > b.Last() {
				break
			}
			keep = start
		}
		end = start
	}
	if keep == info.Size() {
		return nil
	}
	if err := file.Truncate(keep); err != nil {
		return err
	}
	return file.SyncData()
}

// lastLine finds the last line break before end, or else the file's start, and gives the first bytes after it.
func lastLine(file io.ReaderAt, end int64) (start int64, head []byte, err error) {
	const headSize = 80
	buffer := make([]byte, 4096)
	for start = end; start > 0; {
		chunk := buffer[:min(start, int64(len(buffer)))]
		start -= int64(len(chunk))
		if _, err := file.ReadAt(chunk, start); err != nil {
			return 0, nil, err
		}
		if i := bytes.LastIndexByte(chunk, '\n'); i >= 0 {
			start += int64(i)
			break
		}
	}
	head = buffer[:min(headSize, end-start)]
	_, err = file.ReadAt(head, start)
	return start, bytes.TrimSpace(head), err
}
