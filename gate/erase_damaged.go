package gate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

// checkErasureFile fails if an unfinished erasure is too damaged for a gate to finish, as one must before it answers.
func checkErasureFile(dir homedir.Dir) error {
	text, err := os.ReadFile(dir.Path(erasureFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var e erasure
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(text, []byte(erasureHeader)), &e)
	}
	if err == nil {
		err = new(identity.Sensitivity).UnmarshalText([]byte(e.Bucket.Sensitivity))
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); run `chit repair`, and then the last erasure again", dir.Path(erasureFile), err)
	}
	return nil
}

// setDamagedErasureAside gives up an erasure that cannot be finished.
func setDamagedErasureAside(dir homedir.Dir) error {
	if checkErasureFile(dir) == nil {
		return nil
	}
	return disk.Rename(dir.Path(erasureFile), dir.Path(erasureFile+".damaged"))
}
