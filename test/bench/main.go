// Command bench times chit against baselines on fresh random data, whole
// process against whole process, and prints a Markdown table.
//
//	go run ./test/bench [-only REGEXP] [-scale F] [-runs N]
//
// To add figures, add a file whose init calls suite; verify.go is an example.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
)

var (
	suites   = map[string]func(*Bench){}
	programs = map[string]func(args []string){}
)

// suite registers a group of figures under a name for -only.
func suite(name string, run func(*Bench)) { suites[name] = run }

// program registers code that [Bench.Program] runs as a process of its own.
func program(name string, run func(args []string)) { programs[name] = run }

// must stops the benchmark on an error. It panics, so that files are cleared away.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// got is must for a call that also gives a value.
func got[T any](value T, err error) T {
	must(err)
	return value
}

// A Bench is what a suite works with.
type Bench struct {
	Dir     string // an empty folder, removed after the suite
	bin     string
	scale   float64
	runs    int
	version *Usage
}

// N scales a corpus size by -scale.
func (b *Bench) N(full int) int { return max(1, int(float64(full)*b.scale)) }

// Path names a file in the suite's folder.
func (b *Bench) Path(names ...string) string { return filepath.Join(b.Dir, filepath.Join(names...)) }

func main() {
	if len(os.Args) > 1 && programs[os.Args[1]] != nil {
		programs[os.Args[1]](os.Args[2:])
		return
	}
	log.SetFlags(0)
	only := flag.String("only", "", "run the suites whose names match `REGEXP`")
	scale := flag.Float64("scale", 1, "multiply the size of each corpus by `F`")
	runs := flag.Int("runs", 3, "time each command `N` times and keep the fastest")
	flag.Parse()
	match, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal("bench: -only: ", err)
	}
	names := slices.Sorted(maps.Keys(suites))
	if !slices.ContainsFunc(names, match.MatchString) {
		log.Fatal("bench: -only matches none of ", names)
	}

	root := got(os.MkdirTemp("", "chit-bench-"))
	defer os.RemoveAll(root)
	b := &Bench{Dir: filepath.Join(root, "work"), bin: filepath.Join(root, "bin"), scale: *scale, runs: max(1, *runs)}
	goBuild("-o", b.bin+string(filepath.Separator), commandsPath+"chit", commandsPath+"chit-verify",
		"github.com/chit/chit/test/bench/floor")

	fmt.Printf("%s/%s, %d cores, %s, scale %g\n\n%s", runtime.GOOS, runtime.GOARCH,
		runtime.GOMAXPROCS(0), runtime.Version(), *scale, tableHead)
	for _, name := range names {
		if match.MatchString(name) {
			must(os.Mkdir(b.Dir, 0o700))
			suites[name](b)
			must(os.RemoveAll(b.Dir))
		}
	}
}

const commandsPath = "github.com/chit/chit/cmd/"

func goBuild(args ...string) {
	build := exec.Command("go", append([]string{"build"}, args...)...)
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(build.Run())
}
