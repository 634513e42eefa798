package test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/internal/vectors"
)

const modulePath = "github.com/chit/chit"

// goList gives the words of a template for each package outside test/, by import path.
func goList(t *testing.T, goos, template string) map[string][]string {
	cmd := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.ImportPath}} "+template, "./...")
	cmd.Dir, cmd.Env, cmd.Stderr = vectors.Repo(), append(os.Environ(), "GOOS="+goos, "CGO_ENABLED=0"), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		if words := strings.Fields(line); !within(words[0], modulePath+"/test") && words[0] != modulePath+"/internal/chittest" {
			packages[words[0]] = words[1:]
		}
	}
	return packages
}

func within(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }

func TestVerifiersCannotReachKeysOrTheNetwork(t *testing.T) {
	const auditor, ethereum = modulePath + "/cmd/chit-verify", "github.com/ethereum/go-ethereum/"
	secret := []string{
		modulePath + "/internal/custody", modulePath + "/internal/signer", "github.com/zalando/go-keyring",
		ethereum + "rpc", ethereum + "ethclient", ethereum + "accounts/keystore",
	}
	for _, goos := range []string{"linux", "darwin", "windows"} {
		packages := goList(t, goos, `{{join .Deps " "}}`)
		if !slices.Contains(packages[modulePath+"/cmd/chit"], secret[0]) || packages[auditor] == nil {
			t.Fatal("the packages that this test names have moved")
		}
		for path, deps := range packages {
			banned := secret
			switch {
			case path == auditor || path == modulePath:
				banned = append([]string{"net/http"}, secret...)
			case strings.Contains(path, "/internal/") || path == modulePath+"/cmd/chit":
				continue
			}
			for _, dep := range deps {
				if slices.ContainsFunc(banned, func(root string) bool { return within(dep, root) }) {
					t.Errorf("on %s, %s reaches %s", goos, path, dep)
				}
			}
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	layers := []string{"identity", "receipt", "governance", "audit", "gate"}
	layer := func(path string) int {
		return slices.IndexFunc(layers, func(name string) bool { return within(path, modulePath+"/"+name) })
	}
	for path, deps := range goList(t, "linux", `{{join .Deps " "}}`) {
		for _, dep := range deps {
			if layer(path) >= 0 && layer(dep) > layer(path) {
				t.Errorf("%s reaches %s", path, dep)
			}
		}
	}
}

// Every run of chit pays for start-up, and a hook runs it for each tool call.
func TestNoPackageWorksAtStartUp(t *testing.T) {
	// These only wrap their argument.
	trivial := []string{"errors.New", "sync.OnceValue", "sync.OnceValues", "sync.OnceFunc", "[]byte", "len", "new", "evm.Kind"}
	files := token.NewFileSet()
	for path, names := range goList(t, "linux", `{{join .GoFiles " "}}`) {
		for _, name := range names {
			file, err := parser.ParseFile(files, filepath.Join(vectors.Repo(strings.TrimPrefix(path, modulePath)), name), nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			ast.Inspect(file, func(node ast.Node) bool {
				work := ""
				switch n := node.(type) {
				case *ast.FuncDecl:
					if n.Name.Name == "init" && n.Recv == nil {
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
					if work = types.ExprString(n.Fun); slices.Contains(trivial, work) {
						work = ""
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
