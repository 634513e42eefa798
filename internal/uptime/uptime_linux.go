package uptime

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const clock = unix.CLOCK_BOOTTIME

func readBoot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
