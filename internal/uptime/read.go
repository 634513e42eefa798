//go:build linux || darwin

package uptime

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

var thisBoot = sync.OnceValue(readBoot)

func read() (boot string, up time.Duration) {
	var now unix.Timespec
	if err := unix.ClockGettime(clock, &now); err != nil {
		return "", 0
	}
	return thisBoot(), time.Duration(now.Nano())
}
