// Package test uses chit from the outside: through its commands and files.
package test

import (
	"testing"

	"github.com/chit/chit/internal/chittest"
)

func TestScripts(t *testing.T) { chittest.Scripts(t, "scripts") }
