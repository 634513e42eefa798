package test

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

const (
	maxPublicNames = 300
	maxColumns     = 140
)

// A surface is the public packages, with their types.
type surface []*types.Package

func loadSurface(t *testing.T) (s surface) {
	var paths []string
	for _, p := range ourPackages(t, linux) {
		if p.public() {
			paths = append(paths, p.ImportPath)
		}
	}
	compiled := map[string]string{}
	for _, p := range goList(t, nil, append([]string{"-export", "-deps", "-json=ImportPath,Export"}, paths...)...) {
		compiled[p.ImportPath] = p.Export
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, path := range paths {
		pkg, err := loader.Import(path)
		must.Do(t, err)
		s = append(s, pkg)
	}
	return s
}

func exported(pkg *types.Package) (objects []types.Object) {
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, pkg.Scope().Lookup(name))
		}
	}
	return objects
}

func TestTheLibraryIsSmall(t *testing.T) {
	total, counts := 0, ""
	for _, pkg := range loadSurface(t) {
		total += len(exported(pkg))
		counts += fmt.Sprintf("\n%4d %s", len(exported(pkg)), pkg.Path())
	}
	t.Logf("%d public top-level names:%s", total, counts)
	if total > maxPublicNames {
		t.Errorf("want at most %d", maxPublicNames)
	}
}

// A leakFinder looks through all that a stranger can reach from the public names.
type leakFinder struct {
	// named are the internal types to which a public alias gives a name. They count
	// as public, so their own fields and methods must be usable from outside too.
	named map[*types.TypeName]bool
	seen  map[*types.TypeName]bool
	leaks []string
}

func findLeaks(s surface) []string {
	f := leakFinder{named: map[*types.TypeName]bool{}, seen: map[*types.TypeName]bool{}}
	var objects []types.Object
	for _, pkg := range s {
		objects = append(objects, exported(pkg)...)
	}
	for _, object := range objects {
		_, isType := object.(*types.TypeName)
		if target, ok := types.Unalias(object.Type()).(*types.Named); ok && isType {
			f.named[target.Obj()] = true
		}
	}
	for _, object := range objects {
		f.walk(object.Pkg().Name()+"."+object.Name(), object.Type())
	}
	slices.Sort(f.leaks)
	return slices.Compact(f.leaks)
}

func (f *leakFinder) walk(where string, typ types.Type) {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		f.walkNamed(where, typ)
	case *types.Map:
		f.walk(where, typ.Key())
		f.walk(where, typ.Elem())
	case interface{ Elem() types.Type }: // a pointer, slice, array or channel
		f.walk(where, typ.Elem())
	case *types.Signature:
		for _, v := range slices.Concat(slices.Collect(typ.Params().Variables()), slices.Collect(typ.Results().Variables())) {
			f.walk(where, v.Type())
		}
	case *types.Struct:
		for field := range typ.Fields() {
			if field.Exported() || field.Embedded() {
				f.walk(where+"."+field.Name(), field.Type())
			}
		}
	case *types.Interface:
		f.walkMethods(where, slices.Collect(typ.Methods()))
	}
}

func (f *leakFinder) walkNamed(where string, typ *types.Named) {
	for argument := range typ.TypeArgs().Types() {
		f.walk(where, argument)
	}
	name := typ.Obj()
	if name.Pkg() == nil {
		return
	}
	path := name.Pkg().Path()
	ours := within(path, modulePath)
	if ours && isInternal(path) && !f.named[name] || within(path, "github.com/go-json-experiment") {
		f.leaks = append(f.leaks, fmt.Sprintf("%s names %s.%s", where, name.Pkg().Name(), name.Name()))
		return
	}
	if !ours || f.seen[name] {
		return
	}
	f.seen[name] = true
	where = name.Pkg().Name() + "." + name.Name()
	f.walk(where, typ.Underlying())
	f.walkMethods(where, slices.Collect(typ.Methods()))
}

func (f *leakFinder) walkMethods(where string, methods []*types.Func) {
	for _, method := range methods {
		if method.Exported() {
			f.walk(where+"."+method.Name(), method.Type())
		}
	}
}

func TestNoPublicSignatureNeedsAnInternalType(t *testing.T) {
	if leaks := findLeaks(loadSurface(t)); leaks != nil {
		t.Errorf("%d leaks:\n%s", len(leaks), strings.Join(leaks, "\n"))
	}
}

func TestEachPublicPackageHasACommentAndAnExample(t *testing.T) {
	for _, p := range ourPackages(t, linux) {
		if !p.public() {
			continue
		}
		if !strings.HasPrefix(p.Doc, "Package "+p.Name+" ") {
			t.Errorf("%s has no package comment", p.ImportPath)
		}
		var files []*ast.File
		positions := token.NewFileSet()
		for _, name := range slices.Concat(p.TestGoFiles, p.XTestGoFiles) {
			file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.ParseComments)
			must.Do(t, err)
			files = append(files, file)
		}
		// Only an example that states its output is run.
		if !slices.ContainsFunc(doc.Examples(files...), func(e *doc.Example) bool { return e.Output != "" }) {
			t.Errorf("%s has no example with an output", p.ImportPath)
		}
	}
}

// A tab counts as one column.
func TestNoLineIsTooLong(t *testing.T) {
	repo := os.DirFS(vectors.Repo())
	must.Do(t, fs.WalkDir(repo, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		for i, line := range strings.Split(string(must.Read(t, vectors.Repo(path))), "\n") {
			if columns := utf8.RuneCountInString(line); columns > maxColumns {
				t.Errorf("%s:%d has %d columns", path, i+1, columns)
			}
		}
		return nil
	}))
}

// layers are the top folders, from the ground up. The root package is ".".
var layers = []string{
	"internal", "spec", "identity", "receipt", "evm", "governance", "peer", "buzz", "audit", "gate", ".", "cmd", "packaging",
}

// layerOf gives -1 for a folder that is not in layers.
func layerOf(path string) int {
	folders := strings.Split(strings.TrimPrefix(path, modulePath), "/")[1:]
	// The report presents the root package's results.
	if len(folders) == 0 || withinAny(path, "audit/report") {
		return slices.Index(layers, ".")
	}
	return slices.Index(layers, folders[0])
}

func TestImportsRunOneWay(t *testing.T) {
	for _, p := range ourPackages(t, linux) {
		if layerOf(p.ImportPath) < 0 {
			t.Errorf("%s is in no layer", p.ImportPath)
		}
		for _, imported := range p.Imports {
			if within(imported, modulePath) && layerOf(imported) > layerOf(p.ImportPath) {
				t.Errorf("%s imports %s, which is above it", p.ImportPath, imported)
			}
		}
	}
}

func TestDecidingAndAuditingLinkNoEthereum(t *testing.T) {
	for _, p := range ourPackages(t, linux) {
		// audit/report imports the root package, and with it every kind.
		if withinAny(p.ImportPath, "gate", "governance", "audit") && !withinAny(p.ImportPath, "audit/report") {
			p.refuse(t, ethereum)
		}
	}
}

func TestAuditOnlyReads(t *testing.T) {
	for _, p := range ourPackages(t, linux) {
		if withinAny(p.ImportPath, "audit") {
			p.refuse(t, modulePath+"/gate", modulePath+"/internal/homedir", "github.com/gofrs/flock")
		}
	}
}
