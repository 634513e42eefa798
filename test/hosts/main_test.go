//go:build linux && !race

// Package hosts_test runs the real agent hosts, as .ci/run installs them, behind the hook and against a scripted model.
// All of it runs in namespaces of its own, where only loopback is up.
package hosts_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const insideVariable = "CHIT_TEST_IN_NAMESPACE"

func TestMain(m *testing.M) {
	if os.Getenv(insideVariable) == "" {
		os.Exit(runInside())
	}
	if err := isolate(); err != nil {
		fmt.Println("cannot prepare the namespaces:", err)
		os.Exit(1)
	}
	m.Run()
}

func asUser(id, outsideUser, outsideGroup int, namespaces uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | namespaces,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: outsideUser, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: outsideGroup, Size: 1}},
	}
}

func runInside() int {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), insideVariable+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = asUser(0, os.Getuid(), os.Getgid(), syscall.CLONE_NEWNET|syscall.CLONE_NEWNS)
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Println("no host was run, since this machine gives no namespaces:", err)
		return min(len(os.Getenv("CI")), 1)
	}
	return cmd.ProcessState.ExitCode()
}

// isolate brings loopback up, and hides any settings that the machine has for the hosts.
func isolate() error {
	for _, dir := range []string{"/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/github-copilot", "/etc/opencode"} {
		if err := unix.Mount("none", dir, "tmpfs", 0, ""); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
