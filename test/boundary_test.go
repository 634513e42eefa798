package test

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

const (
	modulePath = "github.com/chit/chit"
	ethereum   = "github.com/ethereum/go-ethereum"
)

var (
	linux = []string{"GOOS=linux"}
	wasm  = []string{"GOOS=js", "GOARCH=wasm"}
)

// A goPackage is what go list says of a package.
type goPackage struct {
	ImportPath, Name, Dir, Doc, Export string
	GoFiles, TestGoFiles, XTestGoFiles []string
	Imports, Deps                      []string
}

func runGo(t *testing.T, dir string, env []string, args ...string) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

func goList(t *testing.T, env []string, args ...string) (packages []goPackage) {
	t.Helper()
	decoder := jsontext.NewDecoder(bytes.NewReader(runGo(t, vectors.Repo(), env, append([]string{"list"}, args...)...)))
	for {
		var p goPackage
		err := json.UnmarshalDecode(decoder, &p)
		if errors.Is(err, io.EOF) {
			return packages
		}
		must.Do(t, err)
		if within(p.ImportPath, modulePath) && p.Dir != "" {
			must.Get(os.ReadDir(p.Dir)) // so that go test drops its cached result when the package changes
		}
		packages = append(packages, p)
	}
}

const listedFields = "-json=ImportPath,Name,Dir,Doc,GoFiles,TestGoFiles,XTestGoFiles,Imports,Deps"

// ourPackages lists the packages that are not only for tests.
func ourPackages(t *testing.T, env []string) []goPackage {
	return slices.DeleteFunc(goList(t, env, listedFields, "./..."), func(p goPackage) bool {
		helpsTests := isInternal(p.ImportPath) && (slices.Contains(p.Imports, "testing") || strings.HasSuffix(p.Name, "test"))
		return p.GoFiles == nil || within(p.ImportPath, modulePath+"/test") || helpsTests
	})
}

func (p goPackage) public() bool { return p.Name != "main" && !isInternal(p.ImportPath) }

// refuse fails the test if the package reaches any package in or below the roots.
func (p goPackage) refuse(t *testing.T, roots ...string) {
	t.Helper()
	for _, root := range roots {
		if i := slices.IndexFunc(p.Deps, func(dep string) bool { return within(dep, root) }); i >= 0 {
			t.Errorf("%s reaches %s", p.ImportPath, p.Deps[i])
		}
	}
}

func within(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// withinAny reports whether a package is in or below one of the repository's folders.
func withinAny(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, modulePath+"/"+folder) })
}

func TestVerifiersCannotReachKeysOrTheNetwork(t *testing.T) {
	const auditor = modulePath + "/cmd/chit-verify"
	secret := []string{
		"github.com/chit/chit/cmd/internal/custody",
		"github.com/chit/chit/cmd/internal/signer",
		"github.com/zalando/go-keyring", ethereum + "/rpc", ethereum + "/ethclient", ethereum + "/accounts/keystore",
	}
	for _, goos := range []string{"linux", "darwin", "windows"} {
		t.Run(goos, func(t *testing.T) {
			found := 0
			for _, p := range ourPackages(t, []string{"GOOS=" + goos}) {
				switch {
				case p.ImportPath == secret[0] || p.ImportPath == secret[1]:
					found++
				case p.ImportPath == auditor || p.ImportPath == modulePath:
					found++
					p.refuse(t, append(secret, "net/http")...)
				case !isInternal(p.ImportPath) && p.ImportPath != modulePath+"/cmd/chit":
					p.refuse(t, secret...)
				}
			}
			if found != 4 {
				t.Error("the packages that this test names have moved")
			}
		})
	}
}

func TestNoProgramLinksAPackageForTests(t *testing.T) {
	for _, p := range ourPackages(t, linux) {
		p.refuse(t, modulePath+"/test", modulePath+"/internal/must", modulePath+"/internal/vectors")
	}
}

func TestTheVerifierBuildsForWebAssemblyWithoutSQLite(t *testing.T) {
	goList(t, wasm, listedFields, ".")[0].refuse(t, "github.com/ncruces/go-sqlite3")
	runGo(t, vectors.Repo(), wasm, "build", ".")
}

// onlyRegistersKinds reports whether all that a function does is hand its package's kinds to package check.
func onlyRegistersKinds(f *ast.FuncDecl) bool {
	for _, statement := range f.Body.List {
		switch s := statement.(type) {
		case *ast.ExprStmt:
			if strings.HasPrefix(types.ExprString(s.X), "check.Register(") {
				continue
			}
		case *ast.AssignStmt:
			if strings.HasPrefix(types.ExprString(s.Lhs[0]), "check.") {
				continue
			}
		}
		return false
	}
	return true
}

// Every run of chit pays for start-up, and a hook runs it for each tool call.
func TestNoPackageWorksAtStartUp(t *testing.T) {
	// These only wrap their argument.
	trivial := []string{
		"errors.New", "sync.OnceValue", "sync.OnceValues", "sync.OnceFunc", "[]byte", "len", "new", "attestationKind", "check.Register",
	}
	files := token.NewFileSet()
	for _, p := range ourPackages(t, linux) {
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(files, filepath.Join(p.Dir, name), nil, 0)
			must.Do(t, err)
			ast.Inspect(file, func(node ast.Node) bool {
				work := ""
				switch n := node.(type) {
				case *ast.FuncDecl:
					if n.Name.Name == "init" && n.Recv == nil {
						if onlyRegistersKinds(n) {
							return true // its table is checked as a variable's value is
						}
						t.Errorf("%s: an init function", files.Position(n.Pos()))
					}
					return false
				case *ast.FuncLit:
					return false
				case *ast.GenDecl:
					return n.Tok == token.VAR
				case *ast.ValueSpec:
					return n.Names[0].Name != "_"
				case *ast.CallExpr:
					if called := types.ExprString(n.Fun); !slices.Contains(trivial, called) {
						work = called
					}
				case *ast.CompositeLit:
					if _, isMap := n.Type.(*ast.MapType); isMap && len(n.Elts) > 16 {
						work = "a large map"
					}
				}
				if work != "" {
					t.Errorf("%s: %s runs at start-up; use sync.OnceValue", files.Position(node.Pos()), work)
				}
				return true
			})
		}
	}
}
