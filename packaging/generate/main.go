// Command generate writes what a release holds beside its programs: man pages,
// shell completions and licence notices. Run it from the top of the repository.
//
// It asks the built programs for their help, so they link no code for manuals,
// and chit-log, which is a module of its own, is treated like the others.
package main

import (
	"bytes"
	"log"
	"os"
	"path/filepath"

	"github.com/chit/chit/packaging/internal/notices"
	"github.com/chit/chit/packaging/internal/tool"
)

// An archive is a set of programs that ship together.
type archive struct {
	name     string
	programs []string // folders under cmd
	systems  []string
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./packaging/generate FOLDER")
	}
	for _, a := range []archive{
		{"chit", []string{"chit", "chit-verify"}, []string{"linux", "darwin", "windows"}},
		{"chit-log", []string{"chit-log"}, []string{"linux"}},
	} {
		if err := a.generate(filepath.Join(os.Args[1], a.name)); err != nil {
			log.Fatal(err)
		}
	}
	if err := debianUnit(filepath.Join(os.Args[1], "debian")); err != nil {
		log.Fatal(err)
	}
}

// debianUnit copies the example unit, with the path at which the package installs chit.
func debianUnit(dir string) error {
	unit, err := os.ReadFile("packaging/chit.service")
	if err != nil {
		return err
	}
	return tool.Replace(dir, map[string][]byte{"chit.service": bytes.ReplaceAll(unit, []byte("/usr/local/bin/"), []byte("/usr/bin/"))})
}

func (a archive) generate(dir string) error {
	built, err := os.MkdirTemp("", "chit-generate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(built)

	var platforms []string
	for _, system := range a.systems {
		platforms = append(platforms, system+"/amd64", system+"/arm64")
	}
	files := map[string][]byte{}
	files["NOTICES.txt"], err = notices.For(a.programs, platforms)
	if err != nil {
		return err
	}
	for _, name := range a.programs {
		// With the release's -trimpath, the two share what is compiled.
		if _, err := tool.Output(nil, "go", "-C", filepath.Join("cmd", name), "build", "-trimpath", "-o", built); err != nil {
			return err
		}
		program := filepath.Join(built, name)
		page, err := manual(program)
		if err != nil {
			return err
		}
		files["man/"+name+".1.gz"], err = tool.Compress([]byte(page))
		if err != nil {
			return err
		}
		for shell, file := range map[string]string{
			"bash": name + ".bash", "zsh": "_" + name, "fish": name + ".fish", "powershell": name + ".ps1",
		} {
			script, err := tool.Output(nil, program, "completion", shell)
			if err != nil {
				return err
			}
			files["completions/"+file] = []byte(script)
		}
	}
	return tool.Replace(dir, files)
}
