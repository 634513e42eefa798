// Command generate writes what a release holds beside its programs: man pages,
// shell completions and licence notices. Run it from the top of the repository.
//
// It asks the built programs for their help, so they link no code for manuals,
// and chit-log, which is a module of its own, is treated like the others.
package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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
	return replace(dir, map[string][]byte{"chit.service": bytes.ReplaceAll(unit, []byte("/usr/local/bin/"), []byte("/usr/bin/"))})
}

func (a archive) generate(dir string) error {
	built, err := os.MkdirTemp("", "chit-generate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(built)

	files := map[string][]byte{}
	if files["NOTICES.txt"], err = a.notices(); err != nil {
		return err
	}
	for _, name := range a.programs {
		// With the release's -trimpath, the two share what is compiled.
		if _, err := output(nil, "go", "-C", filepath.Join("cmd", name), "build", "-trimpath", "-o", built); err != nil {
			return err
		}
		program := filepath.Join(built, name)
		page, err := manual(program)
		if err != nil {
			return err
		}
		if files["man/"+name+".1.gz"], err = compress(page); err != nil {
			return err
		}
		for shell, file := range map[string]string{
			"bash": name + ".bash", "zsh": "_" + name, "fish": name + ".fish", "powershell": name + ".ps1",
		} {
			script, err := output(nil, program, "completion", shell)
			if err != nil {
				return err
			}
			files["completions/"+file] = []byte(script)
		}
	}
	return replace(dir, files)
}

// replace leaves nothing of an earlier run in dir, since all that is there gets shipped.
func replace(dir string, files map[string][]byte) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func compress(text string) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(text)); err != nil {
		return nil, err
	}
	err := w.Close()
	return packed.Bytes(), err
}

// output runs a program with more variables in its environment, and gives what it printed.
func output(env []string, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(out), nil
}
