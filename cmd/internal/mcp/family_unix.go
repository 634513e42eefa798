//go:build unix

package mcp

import (
	"os"
	"os/exec"
	"syscall"
)

// startsFamily gives a command a process group, which whatever it starts will share.
func startsFamily(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func askFamilyToEnd(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }

func familyLives(p *os.Process) bool { return syscall.Kill(-p.Pid, 0) == nil }

func killFamily(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
