package check

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/chit/chit/internal/canon"
)

// A Body is what is known of the file that Options.Content names.
type Body struct {
	Start []byte // all of it, unless it is larger than an artifact may be
	Sum   [32]byte
	Err   error
}

// A bodyCache lets that file be read once, however many manifests are compared with it.
type bodyCache struct {
	once sync.Once
	body Body
}

// Body reads that file the first time, and then gives the same answer
// for as long as t is in use, even if the file changes.
func (t *Trust) Body() Body {
	t.body.once.Do(func() {
		file, err := t.openContent()
		if err != nil {
			t.body.body = Body{Err: err}
			return
		}
		defer file.Close()
		body := &t.body.body
		body.Start, body.Sum, body.Err = HashAll(file, canon.MaxSize+1)
	})
	return t.body.body
}

func (t *Trust) openContent() (fs.File, error) {
	if t.ContentFS != nil {
		return t.ContentFS.Open(t.Content)
	}
	return os.Open(t.Content)
}

// HashAll hashes a stream of any size, and keeps at least so many of its first bytes.
func HashAll(r io.Reader, keep int64) (start []byte, sum [32]byte, err error) {
	hash := sha256.New()
	// Most files end within the first read, and need no buffer for copying.
	keep = max(keep, 4<<10)
	start, err = io.ReadAll(io.LimitReader(io.TeeReader(r, hash), keep))
	if err == nil && int64(len(start)) == keep {
		_, err = io.Copy(hash, r)
	}
	return start, [32]byte(hash.Sum(nil)), err
}
