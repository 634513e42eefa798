//go:build chittest

package main

import (
	"os"
	"runtime"

	"github.com/zalando/go-keyring"

	"github.com/chit/chit/cmd/internal/custody"
)

// Only the chit that internal/chittest builds for tests holds this file.
func init() {
	custody.WeakenForTests() // the real work factor would cost each test seconds

	// Tests kill chit at its nth system call, and strace counts those for each thread.
	runtime.LockOSThread()

	// No test may reach the keyring of whoever runs it, however chit is started.
	if runtime.GOOS != "linux" {
		keyring.MockInitWithError(keyring.ErrUnsupportedPlatform)
	} else if os.Getenv("CHIT_TEST_OWN_BUS") == "" {
		_ = os.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent") // only a malformed name can fail
	}
}
