package unpack

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// deleteOnClose is FILE_FLAG_DELETE_ON_CLOSE, which os.OpenFile passes on.
const deleteOnClose = 0x04000000

// createFleeting makes a temporary file that Windows deletes once it is closed, also by a kill.
func createFleeting() (*os.File, error) {
	name := filepath.Join(os.TempDir(), "chit-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|deleteOnClose, 0o600)
}
