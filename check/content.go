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
