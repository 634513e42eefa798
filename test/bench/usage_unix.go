//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

func peak(state *os.ProcessState) int64 {
	size := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		size <<= 10
	}
	return int64(size) //nolint:unconvert // it is an int32 on some systems
}

func ownCPU() time.Duration {
	var u syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}
