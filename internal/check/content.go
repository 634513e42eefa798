package check

import (
	"io"
	"io/fs"
	"os"
	"sync"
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

// Body calls read on that file the first time, and then gives the same answer
// for as long as t is in use, even if the file changes.
func (t *Trust) Body(read func(io.Reader) Body) Body {
	t.body.once.Do(func() {
		file, err := t.openContent()
		if err != nil {
			t.body.body = Body{Err: err}
			return
		}
		defer file.Close()
		t.body.body = read(file)
	})
	return t.body.body
}

func (t *Trust) openContent() (fs.File, error) {
	if t.ContentFS != nil {
		return t.ContentFS.Open(t.Content)
	}
	return os.Open(t.Content)
}
