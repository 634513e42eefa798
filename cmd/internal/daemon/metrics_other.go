//go:build !unix

package daemon

// process adds nothing on Windows.
func (*page) process() {}
