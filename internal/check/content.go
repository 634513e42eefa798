package check

import "sync"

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
func (t *Trust) Body(read func(path string) Body) Body {
	t.body.once.Do(func() { t.body.body = read(t.Content) })
	return t.body.body
}
