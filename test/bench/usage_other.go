//go:build !unix

package main

import (
	"os"
	"time"
)

// These are not measured here, and show as empty cells.

func peak(*os.ProcessState) int64 { return 0 }

func ownCPU() time.Duration { return 0 }
