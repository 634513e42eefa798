package redact

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

// Copy redacts a stream of text to its end, and reports whether it held a secret.
func (m Mode) Copy(to io.Writer, from io.Reader) (found bool, err error) {
	w := &writer{to: to, mode: m}
	_, err = io.Copy(w, from)
	if err == nil {
		err = w.Close()
	}
	return w.found > 0, err
}

// CopyJSON is Copy for a stream of JSON values, each of which it ends with a line break.
func (m Mode) CopyJSON(to io.Writer, from io.Reader) (found bool, err error) {
	limited := &io.LimitedReader{R: from}
	d := jsontext.NewDecoder(limited, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var line []byte
	for n := 1; ; n++ {
		limited.N = canon.MaxSize + 1
		value, err := d.ReadValue()
		_, malformed := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case err != nil && limited.N == 0:
			return found, fmt.Errorf("value %d is %w; redact it as text instead", n, canon.ErrTooLarge)
		case malformed: // its message could quote a secret
			return found, fmt.Errorf("value %d is not JSON; redact it as text instead", n)
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return found, err
		}
		clean, changed := JSON(value, m)
		found = found || changed
		line = append(append(line[:0], clean...), '\n')
		if _, err := to.Write(line); err != nil {
			return found, err
		}
	}
}
