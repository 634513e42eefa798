//go:build !wasm

package chit

import "syscall"

// nonBlocking changes nothing for a regular file, but saves four system calls on opening it.
const nonBlocking = syscall.O_NONBLOCK
