//go:build !race

package chittest

const race = false
