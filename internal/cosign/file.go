package cosign

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/chit/chit/internal/split"
)

// ReadFile reads one of the files that IsFile recognises from a log's folder.
func ReadFile(dir fs.FS, name string) ([]byte, error) {
	if info, err := fs.Stat(dir, name); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the log's folder holds nothing signed by that key")
	} else if err == nil && (!info.Mode().IsRegular() || info.Size() > MaxSize) {
		return nil, fmt.Errorf("%s is not a file of at most %d bytes", name, MaxSize)
	}
	f, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := split.ReadText(f)
	return Tidy(text), err
}
