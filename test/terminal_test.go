package test

import (
	"bytes"
	"crypto/ed25519"
	"strings"
	"testing"
	"unicode"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/receipt"
)

func TestArtifactsCannotDriveTheTerminal(t *testing.T) {
	const attack = "\x1b[2J\u009b2J\u202e\r\nVERIFIED (receipt)"
	signed, err := (&receipt.Execution{TaskID: attack, Author: receipt.Author{ID: attack}, Result: attack, ToolsUsed: []string{attack}}).
		Sign(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	misshapen := string(bytes.Replace(signed, []byte(`"completed"`), []byte("\"\u009b\u202e\""), 1))
	for _, input := range []string{string(signed), misshapen, string(signed) + "\n" + misshapen + "\n" + attack} {
		for _, args := range [][]string{{"-"}, {"--json", "-"}, {attack}, {"--identity", attack}} {
			out := chittest.Run(t, input, append([]string{"verify"}, args...)...)
			text := "\n" + out.Stdout + out.Stderr
			if out.Status == 0 || strings.Contains(text, "\nVERIFIED") ||
				strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
				t.Errorf("%q: %q", args, out)
			}
		}
	}
}
