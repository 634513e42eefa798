//go:build race

package chittest

const race = true
