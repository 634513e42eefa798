//go:build !unix

package mcp

import (
	"os"
	"os/exec"
)

// Without process groups or SIGTERM, only the server's own process is ended.

func startsFamily(*exec.Cmd) {}

func askFamilyToEnd(*os.Process) {}

func familyLives(*os.Process) bool { return false }

func killFamily(p *os.Process) { _ = p.Kill() }
