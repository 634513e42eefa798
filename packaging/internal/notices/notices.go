// Package notices gathers the licence texts of all that is linked into a program.
package notices

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chit/chit/packaging/internal/tool"
)

const (
	ownModule = "github.com/chit/chit"
	ethereum  = "github.com/ethereum/go-ethereum"

	preamble = `These programs are under the Apache License 2.0 (see LICENSE). They are linked
with the libraries below, each under its own terms. "go version -m PROGRAM" lists
those in one program, and "go mod download MODULE@VERSION" fetches the source of any.
`
	lesserGPL = `
They use the go-ethereum library, unmodified. The library and its use are covered by
the GNU Lesser General Public License, version 3 or later; that licence and the GNU
General Public License are below. The library's source is at https://` + ethereum + `
and chit's is at https://` + ownModule + `. To relink chit with your own
version of the library, see docs/install.md.
`
)

// For gives the notices of programs, which are folders under cmd, on platforms such as "linux/amd64".
func For(programs, platforms []string) ([]byte, error) {
	linked, err := linkedInto(programs, platforms)
	if err != nil {
		return nil, err
	}
	var head, body strings.Builder
	head.WriteString(preamble)
	for _, title := range slices.Sorted(maps.Keys(linked)) {
		if strings.HasPrefix(title, ethereum+"@") {
			head.WriteString(lesserGPL)
		}
		if err := linked[title].writeTerms(&body, title); err != nil {
			return nil, err
		}
	}
	return []byte(head.String() + body.String()), nil
}

// A library is a module's folder, and the folders in it whose licences apply.
type library struct {
	root    string
	folders map[string]bool
}

// linkedInto gives the libraries in the programs on any of the platforms, by MODULE@VERSION.
func linkedInto(programs, platforms []string) (map[string]library, error) {
	goroot, err := tool.Output(nil, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	goroot = strings.TrimSpace(goroot)
	linked := map[string]library{"Go's runtime and standard library": {goroot, map[string]bool{goroot: true}}}
	const format = "{{with .Module}}{{.Path}}@{{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}"
	for _, name := range programs {
		for _, platform := range platforms {
			system, arch, _ := strings.Cut(platform, "/")
			env := []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0"}
			list, err := tool.Output(env, "go", "-C", filepath.Join("cmd", name), "list", "-deps", "-f", format)
			if err != nil {
				return nil, err
			}
			addPackages(linked, list)
		}
	}
	return linked, nil
}

func addPackages(linked map[string]library, list string) {
	for line := range strings.Lines(list) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 || strings.HasPrefix(line, ownModule+"/cmd/") {
			continue
		}
		title, root := fields[0], fields[1]
		if strings.HasPrefix(title, ownModule+"@") {
			title = "chit" // listed too, for the data of others that it embeds
		}
		if _, known := linked[title]; !known {
			linked[title] = library{root, map[string]bool{}}
		}
		// A package may hold code from elsewhere, with a licence of its own beside it or above.
		for dir := fields[2]; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			linked[title].folders[dir] = true
		}
	}
}

func (l library) writeTerms(w *strings.Builder, title string) error {
	isTerms := regexp.MustCompile(`(?i)licen[cs]e|^(copying|notice|patents)`)
	before := w.Len()
	for _, dir := range slices.Sorted(maps.Keys(l.folders)) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if entry.IsDir() || !isTerms.MatchString(entry.Name()) || filepath.Ext(path) == ".go" {
				continue
			}
			text, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "\n==== %s: %s\n\n%s", title, filepath.ToSlash(path[len(l.root)+1:]), text)
		}
	}
	if w.Len() == before {
		return fmt.Errorf("%s has no licence file in %s, so it cannot be shipped", title, l.root)
	}
	return nil
}
