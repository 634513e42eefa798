//go:build !windows

package unpack

import "os"

// createFleeting makes a temporary file that loses its name while it is still empty.
func createFleeting() (*os.File, error) {
	file, err := os.CreateTemp("", "chit-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close() // nothing was written
		return nil, err
	}
	return file, nil
}
