//go:build !linux && !darwin

package uptime

import "time"

// read gives an empty name, since this system names no boot.
func read() (boot string, up time.Duration) { return "", 0 }
