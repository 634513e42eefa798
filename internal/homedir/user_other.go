//go:build !unix

package homedir

func (Dir) checkUser() error { return nil }
