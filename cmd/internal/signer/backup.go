package signer

import "path"

// IsOfThisRun reports whether a file, named within the home, only says that the signer is
// unlocked or serving. No backup takes one, since the owner may lock the signer afterwards.
func IsOfThisRun(name string) bool {
	folder, file := path.Split(name)
	return folder == "signer/" && (file == unlockedFile || file == sessionFile || file == busyFile)
}
