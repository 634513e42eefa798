package unpack

import (
	"io"
	"io/fs"
)

const pageSize = 256 << 10

// A Spool is a file in memory. It grows by pages, where a slice would need three times its size to grow.
type Spool struct {
	pages [][]byte
	size  int64
}

// Size is how many bytes were written.
func (s *Spool) Size() int64 { return s.size }

// Write appends p, and never fails.
func (s *Spool) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if s.size == 0 {
			s.pages = [][]byte{nil} // most archives are small, so the first page grows as it fills
		} else if s.size%pageSize == 0 {
			s.pages = append(s.pages, make([]byte, 0, pageSize))
		}
		last := &s.pages[len(s.pages)-1]
		n := min(len(rest), pageSize-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
		s.size += int64(n)
	}
	return len(p), nil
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
		n += copy(p[n:], s.pages[at/pageSize][at%pageSize:])
	}
	return n, nil
}
