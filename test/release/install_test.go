package release

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// script runs one script in an empty folder, with the programs in bin and none other of chit's.
func script(t *testing.T, name, bin string) {
	t.Run(name, func(t *testing.T) {
		testscript.Run(t, testscript.Params{
			Files: []string{filepath.Join("testdata", name+".txtar")},
			Setup: func(env *testscript.Env) error {
				env.Setenv("BIN", bin)
				env.Setenv("HOME", env.WorkDir)
				env.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent")
				return nil
			},
		})
	})
}

func wantVersion(t *testing.T, bin, name, want string) {
	t.Helper()
	got := run(t, bin, filepath.Join(bin, name), "--version")
	if !strings.HasPrefix(got, name+" version ") || !strings.HasSuffix(got, want+"\n") {
		t.Errorf("got %q, want it to end %q", got, want)
	}
}

func (r release) fullVersion() string { return " v" + r.Version + " (commit " + r.Commit + ")" }

func (r release) unpack(t *testing.T, name string) string {
	dir := t.TempDir()
	run(t, dir, "tar", "--strip-components=1", "-xzf", r.file(name, "linux_"+runtime.GOARCH+".tar.gz"))
	return dir
}

func TestTheArchiveDoesTheMainJob(t *testing.T) {
	r := built(t)
	dir := r.unpack(t, "chit")
	wantVersion(t, dir, "chit", r.fullVersion())
	wantVersion(t, dir, "chit-verify", r.fullVersion())
	run(t, dir, "./chit", "verify", "spec/examples")
	run(t, dir, "bash", "-ec", ". completions/chit.bash; complete -p chit")
	script(t, "main_job", dir)
}

func TestThePageAndTheNPMPackageAreOfThisRelease(t *testing.T) {
	r, project := built(t), t.TempDir()
	must.Contain(t, string(members(t, r.portable("chit-web", ".zip"))[0].data), "chit "+r.Version+".")
	must.Write(t, filepath.Join(project, "package.json"), "{}")
	run(t, project, "npm", "install", "--offline", "--no-audit", "--no-fund", "--cache", t.TempDir(), r.portable("chit-npm", ".tgz"))
	must.Contain(t, run(t, project, "npm", "ls"), "/chit@"+r.Version)
	const script = `import {verify} from "@chit/chit"; console.log((await verify(process.argv[1])).status)`
	receipt := string(vectors.Read(t, vectors.Repo("spec", "examples", "receipt.json")))
	if got := run(t, project, "node", "--input-type=module", "-e", script, receipt); got != "verified\n" {
		t.Errorf("got %q", got)
	}
}

func TestTheLogsArchiveRuns(t *testing.T) {
	r := built(t)
	dir := r.unpack(t, "chit-log")
	wantVersion(t, dir, "chit-log", r.fullVersion())
	script(t, "log", dir)
}

func TestTheManPageRendersAndHasEveryCommand(t *testing.T) {
	dir := built(t).unpack(t, "chit")
	page := run(t, dir, "sh", "-c", "MANWIDTH=200 man --warnings --local-file man/chit.1.gz 2>warnings")
	if warnings := vectors.Read(t, filepath.Join(dir, "warnings")); len(warnings) > 0 {
		t.Errorf("%s", warnings)
	}
	all := commands(t, dir)
	if !slices.Contains(all, "chit audit replay") {
		t.Fatalf("the commands are %q", all)
	}
	for _, command := range all {
		if !strings.Contains(page, "\n   "+command+"\n") {
			t.Errorf("no section on %s", command)
		}
	}
}

// commands lists the commands below parent, as shell completion offers them. The man page
// is made from the help texts, so this is a second source.
func commands(t *testing.T, dir string, parent ...string) (all []string) {
	offered := run(t, dir, "./chit", slices.Concat([]string{"__complete"}, parent, []string{""})...)
	for line := range strings.Lines(offered) {
		name, _, described := strings.Cut(line, "\t")
		if !described || strings.HasPrefix(name, "-") || name == "help" || name == "completion" {
			continue
		}
		path := append(slices.Clone(parent), name)
		all = append(all, "chit "+strings.Join(path, " "))
		all = append(all, commands(t, dir, path...)...)
	}
	return all
}

func TestTheDebianPackageDoesTheMainJob(t *testing.T) {
	r, root := built(t), t.TempDir()
	file := r.file("chit", runtime.GOARCH+".deb")
	// With no maintainer script, installing cannot start or enable anything.
	for _, m := range tarMembers(t, []byte(run(t, "", "dpkg-deb", "--ctrl-tarfile", file))) {
		if m.name != "control" && m.name != "md5sums" && m.name != "conffiles" {
			t.Fatalf("the package has a %s", m.name)
		}
	}
	dpkg := func(action, argument string) {
		// Small system images tell dpkg to leave documents out.
		run(t, root, "dpkg", "--root", root, "--log", filepath.Join(root, "dpkg.log"), "--force-not-root", "--path-include=*", action, argument)
	}
	dpkg("--install", file)
	bin := filepath.Join(root, "usr/bin")
	wantVersion(t, bin, "chit", r.fullVersion())
	run(t, root, "grep", "^ExecStart=/usr/bin/chit ", "usr/share/doc/chit/examples/chit.service")
	script(t, "main_job", bin)
	dpkg("--purge", "chit")
	if left, _ := os.ReadDir(filepath.Join(root, "usr")); len(left) > 0 {
		t.Errorf("purging left %v", left)
	}
}

func TestAnInstallFromACloneDoesTheMainJob(t *testing.T) {
	r, clone, bin := built(t), t.TempDir(), t.TempDir()
	run(t, clone, "git", "clone", "--quiet", vectors.Repo(), ".")
	run(t, clone, "git", "checkout", "--quiet", r.Commit)
	t.Setenv("GOBIN", bin)
	t.Setenv("GOFLAGS", "-buildvcs=auto") // Go's default, which some machines turn off
	run(t, clone, "go", "install", "./cmd/...")
	wantVersion(t, bin, "chit", " (commit "+r.Commit+")")

	must.Write(t, filepath.Join(clone, "README.md"), "edited")
	run(t, clone, "go", "install", "./cmd/chit-verify")
	wantVersion(t, bin, "chit-verify", "+dirty (commit "+r.Commit+", modified)")
	run(t, clone, "go", "install", "-buildvcs=false", "./cmd/chit-verify")
	wantVersion(t, bin, "chit-verify", " unknown (the build recorded no version or commit)")

	must.Do(t, os.RemoveAll(clone))
	script(t, "main_job", bin)
}
