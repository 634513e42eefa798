//go:build unix

package daemon

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// process adds what the system says of this process, and leaves out what it does not.
func (p *page) process() {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		p.single("process_cpu_seconds_total", "User and system CPU time.", time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds())
	}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		p.single("process_max_fds", "The most files that may be open.", float64(limit.Cur))
	}
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) == nil {
		p.single("process_virtual_memory_max_bytes", "The most virtual memory that may be used.", float64(limit.Cur))
	}
	if open, err := os.ReadDir("/dev/fd"); err == nil {
		p.single("process_open_fds", "Files that are open.", float64(len(open)))
	}
	var virtual, resident float64
	pages, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(pages), &virtual, &resident); err == nil {
		p.single("process_virtual_memory_bytes", "Virtual memory.", virtual*float64(os.Getpagesize()))
		p.single("process_resident_memory_bytes", "Resident memory.", resident*float64(os.Getpagesize()))
	}
	if n, ok := ipCounter("InOctets"); ok {
		p.single("process_network_receive_bytes_total", "Bytes received in this network namespace.", n)
	}
	if n, ok := ipCounter("OutOctets"); ok {
		p.single("process_network_transmit_bytes_total", "Bytes sent in this network namespace.", n)
	}
}

// ipCounter reads Linux's table, in which each line of names is followed by a line of values.
func ipCounter(name string) (float64, bool) {
	text, _ := os.ReadFile("/proc/self/net/netstat")
	parts := strings.Split(string(text), "IpExt:")
	if len(parts) < 3 {
		return 0, false
	}
	i := slices.Index(strings.Fields(parts[1]), name)
	values := strings.Fields(parts[2])
	if i < 0 || i >= len(values) {
		return 0, false
	}
	n, err := strconv.ParseFloat(values[i], 64)
	return n, err == nil
}
