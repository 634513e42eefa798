// Package stack saves a process that lives for milliseconds the cost of growing its goroutines' stacks.
package stack

// Reserve gives a new goroutine the stack that deciding takes. Left alone it would grow in steps, and each
// step pages in the program's tables for every frame that it moves: a twentieth of a hook's time.
func Reserve() { use(0) }

//go:noinline
func use(i int) byte {
	var room [24 << 10]byte
	return room[i]
}
