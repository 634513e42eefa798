package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chit/chit/internal/docpage"
	"github.com/chit/chit/internal/vectors"
)

const aroundAFragment = `package main

import (
	"fmt"
	"log"
	"os"

	"github.com/chit/chit"
)

func main() {
`

// Each program says what it prints in a comment beside its Println.
func TestTheGoProgramsRun(t *testing.T) {
	for _, b := range append(docpage.Read(t, "README.md").Blocks, docpage.Read(t, "docs/signing.md").Blocks...) {
		if b.Language != "go" {
			continue
		}
		source, file := b.Text, filepath.Join(t.TempDir(), "main.go")
		if !strings.HasPrefix(source, "package ") {
			source = aroundAFragment + source + "}\n"
		}
		if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		var stderr strings.Builder
		run := exec.CommandContext(t.Context(), "go", "run", file)
		run.Dir, run.Stderr = vectors.Repo(), &stderr
		got, err := run.Output()
		want := regexp.MustCompile(`Println.*// (.*\n)`).FindStringSubmatch(source)
		if err != nil || want == nil || string(got) != want[1] {
			t.Errorf("%s\nprints %q: %v\n%s", b.Text, got, err, &stderr)
		}
	}
}
