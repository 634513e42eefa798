package uptime

import "golang.org/x/sys/unix"

// On macOS this one runs on through sleep.
const clock = unix.CLOCK_MONOTONIC_RAW

func readBoot() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}
