// Package test uses chit from the outside: through its commands and files.
package test

import (
	"testing"

	"github.com/chit/chit/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m, nil) }

func TestScripts(t *testing.T) { kit.Scripts(t, "scripts") }
