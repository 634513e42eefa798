//go:build !unix

package custody

import "io/fs"

func inOwnGroup(fs.FileInfo) bool { return false }
