package verifycli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/keyfile"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// ExpandKeys replaces each [ID=]FILE among the values of --key with the keys in that file.
func ExpandKeys(values []string) (keys []string, err error) {
	for i, value := range values {
		cut := strings.LastIndexByte(value, '=')
		id, path := value[:max(cut, 0)], value[cut+1:]
		if _, err := sig.ParseKey(path); err == nil {
			keys = append(keys, value)
			continue
		}
		if isFile(value) {
			id, path = "", value
		}
		if !isFile(path) {
			keys = append(keys, value) // the verifier says what is wrong, without repeating what may be a secret
			continue
		}
		text, err := split.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--key: %w", err)
		}
		found, err := keyfile.Parse(text, id)
		if err != nil {
			return nil, fmt.Errorf("trusted key %d, %s: %w", i+1, path, err)
		}
		keys = append(keys, found...)
	}
	return keys, nil
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readSubject refuses a file that is not JSON, which would hide the files after it.
func readSubject(path string) ([]byte, error) {
	text, err := split.ReadFile(path)
	values := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for err == nil {
		err = values.SkipValue()
		if errors.Is(err, io.EOF) {
			return text, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s is not JSON: %w", path, err)
		}
	}
	return nil, err
}
