package unpack

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
)

const (
	pageSize = 256 << 10
	// inMemory is how much a Scratch keeps before it turns to the disk, which most archives then never touch.
	inMemory = 1 << 20
)

// A Scratch keeps spools until it is closed. They share one temporary file, which no kill can leave behind.
// What cannot be written there stays in memory, so that no verdict depends on the disk. A nil Scratch keeps all in memory.
type Scratch struct {
	mutex  sync.Mutex
	file   *os.File
	size   int64
	closed bool
}

// Spool keeps what fill writes, or nothing if that fails. Calls must not overlap, but earlier spools may be read meanwhile.
func (s *Scratch) Spool(fill func(*Spool) error) (*Spool, error) {
	spool := &Spool{scratch: s}
	if err := fill(spool); err != nil {
		s.giveBack(int64(len(spool.pages)) * pageSize)
		return nil, err
	}
	spool.endPage()
	spool.filling = nil
	return spool, nil
}

// Close frees the file. Work that the caller has abandoned may still read or spool.
func (s *Scratch) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_ = s.file.Close() // its content is of no more use, and it may be nil
	s.closed = true
}

// giveBack lets the next spool overwrite the last n bytes, so that refused archives cannot fill the disk.
func (s *Scratch) giveBack(n int64) {
	if s != nil {
		s.size -= n
	}
}

// keep gives a copy of a page.
func (s *Scratch) keep(page []byte) io.ReaderAt {
	if s != nil {
		offset := s.size
		s.size += int64(len(page))
		if s.size > inMemory && s.write(page, offset) {
			return io.NewSectionReader(s.file, offset, int64(len(page)))
		}
	}
	return bytes.NewReader(bytes.Clone(page))
}

func (s *Scratch) write(page []byte, offset int64) (ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed || runtime.GOARCH == "wasm" {
		return false
	}
	var err error
	if s.file == nil {
		s.file, err = createFleeting()
	}
	if err == nil {
		_, err = s.file.WriteAt(page, offset)
	}
	return err == nil
}

// A Spool is a file that is written once and then read in any order. It grows by pages,
// where a slice would need three times its size to grow.
type Spool struct {
	scratch *Scratch
	pages   []io.ReaderAt
	filling []byte
	size    int64
}

// Size is how many bytes were written.
func (s *Spool) Size() int64 { return s.size }

// Write appends p, and never fails.
func (s *Spool) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), pageSize-len(s.filling))
		s.filling = append(s.filling, rest[:n]...)
		rest = rest[n:]
		if len(s.filling) == pageSize {
			s.endPage()
		}
	}
	s.size += int64(len(p))
	return len(p), nil
}

func (s *Spool) endPage() {
	s.pages = append(s.pages, s.scratch.keep(s.filling))
	s.filling = s.filling[:0]
}

// ReadAt may be called from any goroutine, once writing has ended.
func (s *Spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	for n < len(p) {
		at := offset + int64(n)
		if at >= s.size {
			return n, io.EOF
		}
		want := int(min(int64(len(p)-n), pageSize-at%pageSize, s.size-at))
		got, err := s.pages[at/pageSize].ReadAt(p[n:n+want], at%pageSize)
		n += got
		if got < want {
			return n, err
		}
	}
	return n, nil
}
