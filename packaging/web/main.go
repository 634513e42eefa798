// Command web writes verify.html and the npm package, from one WebAssembly build
// of the verifier. Run it from the top of the repository:
//
//	go run ./packaging/web [-version 1.2.3] FOLDER
package main

import (
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chit/chit/packaging/internal/notices"
	"github.com/chit/chit/packaging/internal/tool"
)

//go:embed engine.js page npm
var sources embed.FS

// A build is what the page and the package are both made of.
type build struct {
	version string
	wasm    []byte
	engine  string // Go's support script, then engine.js
	license []byte
	notices []byte
}

func main() {
	log.SetFlags(0)
	version := flag.String("version", "0.0.0-dev", "the `VERSION` to state, such as 1.2.3")
	flag.Parse()
	if flag.NArg() != 1 || !regexp.MustCompile(`^\d+\.\d+\.\d+[0-9A-Za-z.+-]*$`).MatchString(*version) {
		log.Fatal("usage: go run ./packaging/web [-version 1.2.3] FOLDER")
	}
	if err := write(flag.Arg(0), *version); err != nil {
		log.Fatal(err)
	}
}

func write(dir, version string) error {
	b, err := compile(version)
	if err != nil {
		return err
	}
	page, err := b.page()
	if err != nil {
		return err
	}
	files, err := b.npmPackage()
	if err != nil {
		return err
	}
	if err := tool.Replace(filepath.Join(dir, "npm"), files); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "verify.html"), []byte(page), 0o644)
}

func compile(version string) (*build, error) {
	b := &build{version: version}
	var err error
	b.license, err = os.ReadFile("LICENSE")
	if err != nil {
		return nil, fmt.Errorf("%w; run this from the top of the repository", err)
	}
	scratch, err := os.MkdirTemp("", "chit-web")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	program := filepath.Join(scratch, "chit.wasm")
	_, err = tool.Output([]string{"GOOS=js", "GOARCH=wasm"},
		"go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X main.version=v"+version, "-o", program, "./cmd/internal/wasm")
	if err != nil {
		return nil, err
	}
	b.wasm, err = os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	goroot, err := tool.Output(nil, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	support, err := os.ReadFile(filepath.Join(strings.TrimSpace(goroot), "lib", "wasm", "wasm_exec.js"))
	if err != nil {
		return nil, err
	}
	b.engine = unixLines(support) + source("engine.js")
	b.notices, err = notices.For([]string{"internal/wasm"}, []string{"js/wasm"})
	return b, err
}

// source reads one of the embedded files, whose names are fixed.
func source(name string) string {
	text, err := sources.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return unixLines(text)
}

// unixLines undoes a Windows checkout's line ends, as a browser does before it hashes a script.
func unixLines(text []byte) string { return strings.ReplaceAll(string(text), "\r\n", "\n") }

func (b *build) npmPackage() (map[string][]byte, error) {
	entries, err := fs.ReadDir(sources, "npm")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"chit.wasm": b.wasm, "LICENSE": b.license, "NOTICES.txt": b.notices}
	for _, entry := range entries {
		files[entry.Name()] = []byte(strings.ReplaceAll(source("npm/"+entry.Name()), "{{version}}", b.version))
	}
	files["worker.cjs"] = append([]byte(b.engine), files["worker.cjs"]...)
	return files, nil
}
