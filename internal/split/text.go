package split

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chit/chit/internal/canon"
)

// Text reads r as UTF-8, obeying a byte-order mark as Windows tools write it.
func Text(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// ReadText reads all of r through Text, refusing more than one artifact's worth.
func ReadText(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(Text(r), canon.MaxSize+1))
	if len(text) > canon.MaxSize {
		return nil, canon.ErrTooLarge
	}
	return text, err
}

// ReadFile is ReadText on a file. Its errors name the file.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := ReadText(f)
	if _, named := err.(*os.PathError); err != nil && !named { //nolint:errorlint // only the outermost error's text matters
		err = &os.PathError{Op: "read", Path: path, Err: err}
	}
	return text, err
}
