package release

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// A layout is every file that an archive or package must hold, with its mode.
type layout map[string]fs.FileMode

const text, executable fs.FileMode = 0o644, 0o755

func (l layout) add(dir string, mode fs.FileMode, names ...string) {
	for _, name := range names {
		l[path.Join(dir, name)] = mode
	}
}

// A download is one file of a release.
type download struct {
	system, arch string
	layout       layout
}

func (r release) downloads(t *testing.T) map[string]download {
	guides := slices.Concat([]string{
		"LICENSE", "README.md", "SECURITY.md", "example_test.go", "packaging/chit.service", "packaging/gated_tool.py",
		"spec/vectors/motebit/audit/swapped.json", "spec/vectors/motebit/identity/basic.md", "spec/vectors/motebit/receipt/nested.json",
	}, r.tracked(t, "docs"), r.tracked(t, "spec/examples"))
	for _, name := range r.tracked(t, "spec") {
		if ext := path.Ext(name); ext == ".md" || ext == ".yaml" {
			guides = append(guides, name)
		}
	}
	all := map[string]download{}
	archive := func(system, arch string, programs ...string) {
		format, suffix := ".tar.gz", ""
		if system == "windows" {
			format, suffix = ".zip", ".exe"
		}
		file := r.file(programs[0], system+"_"+arch)
		top, l := filepath.Base(file), layout{}
		l.add(top, text, "NOTICES.txt")
		l.add(top, text, guides...)
		for _, name := range programs {
			l.add(top, executable, name+suffix)
			l.add(top+"/man", text, name+".1.gz")
			l.add(top+"/completions", text, name+".bash", "_"+name, name+".fish", name+".ps1")
		}
		all[file+format] = download{system, arch, l}
	}
	debian := layout{}
	debian.add("usr/share/doc/chit", text, "copyright", "NOTICES.txt", "examples/chit.service")
	debian.add("usr/share/doc/chit", text, guides...)
	for _, name := range []string{"chit", "chit-verify"} {
		debian.add("usr/bin", executable, name)
		debian.add("usr/share", text, "man/man1/"+name+".1.gz", "bash-completion/completions/"+name+".bash",
			"zsh/vendor-completions/_"+name, "fish/vendor_completions.d/"+name+".fish")
	}
	for _, arch := range []string{"amd64", "arm64"} {
		for _, system := range []string{"linux", "darwin", "windows"} {
			archive(system, arch, "chit", "chit-verify")
		}
		archive("linux", arch, "chit-log")
		all[r.file("chit", arch+".deb")] = download{"linux", arch, debian}
	}
	npm := layout{}
	npm.add("package", text, "chit.wasm", "LICENSE", "NOTICES.txt")
	for _, name := range r.tracked(t, "packaging/web/npm") {
		npm.add("package", text, path.Base(name))
	}
	all[r.portable("chit-npm", ".tgz")] = download{layout: npm}
	all[r.portable("chit-web", ".zip")] = download{layout: layout{"verify.html": text}}
	return all
}

func TestDownloadsHoldNoKeyOrStrayFile(t *testing.T) {
	r, keys := built(t), newKeyFinder(t)
	downloads := r.downloads(t)
	if sums := vectors.Read(t, filepath.Join(*distFolder, "checksums.txt")); bytes.Count(sums, []byte("\n")) != len(downloads) {
		t.Errorf("want %d downloads, got\n%s", len(downloads), sums)
	}
	for file, d := range downloads {
		t.Run(filepath.Base(file), func(t *testing.T) {
			all := members(t, file)
			for _, fault := range faults(t, all, d.layout, keys) {
				t.Error(fault)
			}
			notices := slices.IndexFunc(all, func(m member) bool { return path.Base(m.name) == "NOTICES.txt" })
			for _, m := range all {
				if m.mode == executable && notices >= 0 {
					r.checkProgram(t, m, d, string(all[notices].data))
				}
			}
		})
	}
}

func faults(t *testing.T, all []member, want layout, keys keyFinder) (found []string) {
	absent := maps.Clone(want)
	for _, m := range all {
		if mode, wanted := absent[m.name]; !wanted {
			found = append(found, m.name+" is stray")
		} else if m.mode != mode {
			found = append(found, fmt.Sprintf("%s has mode %v", m.name, m.mode))
		}
		delete(absent, m.name)
		if path.Ext(m.name) == ".gz" {
			m.data = gunzip(t, m.data)
		}
		if keys.in(m.data) {
			found = append(found, m.name+" holds a key")
		}
	}
	for name := range absent {
		found = append(found, name+" is missing")
	}
	return found
}

// checkProgram requires a clean build of the commit for the named target, with a notice for each library.
func (r release) checkProgram(t *testing.T, m member, d download, notices string) {
	info, err := buildinfo.Read(bytes.NewReader(m.data))
	must.Do(t, err)
	for key, value := range map[string]string{
		"GOOS": d.system, "GOARCH": d.arch, "CGO_ENABLED": "0", "-trimpath": "true", "vcs.revision": r.Commit, "vcs.modified": "false",
	} {
		if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
			t.Errorf("%s was not built with %s=%s", m.name, key, value)
		}
	}
	if !strings.Contains(notices, "bip39-english.LICENSE") && bytes.Contains(m.data, []byte("abandon\nability\n")) {
		t.Errorf("%s embeds BIP 39's words, but the notices lack their licence", m.name)
	}
	for _, dep := range info.Deps {
		wanted := []string{"==== " + dep.Path + "@" + dep.Version + ": "}
		switch dep.Path {
		case "github.com/chit/chit":
			wanted = nil
		case "github.com/ethereum/go-ethereum":
			wanted = append(wanted, "use the go-ethereum library", "GNU LESSER GENERAL PUBLIC LICENSE", "GNU GENERAL PUBLIC LICENSE")
		}
		for _, words := range wanted {
			if !strings.Contains(notices, words) {
				t.Errorf("%s links %s, but the notices lack %q", m.name, dep.Path, words)
			}
		}
	}
}

// A keyFinder knows the forms in which chit and its neighbours store keys, and the vectors' own keys.
type keyFinder []*regexp.Regexp

func newKeyFinder(t *testing.T) (k keyFinder) {
	seeds := regexp.MustCompile(`"seed": *"([0-9a-f]{64})"`).FindAllSubmatch(vectors.Read(t, vectors.Own("motebit/seeds.json")), -1)
	if len(seeds) == 0 {
		t.Fatal("the vectors' seeds have moved")
	}
	// Each starts with fixed text, which makes the search of a large program quick.
	forms := []string{
		`AGE-SECRET-KEY-1[0-9A-Z]{58}`,
		`age-encryption\.org/v1\n-> `,
		`BEGIN AGE ENCRYPTED FILE-----\r?\n[\w+/]{32}`,
		`PRIVATE KEY-----\r?\n[\w+/]{32}`,
		`PRIVATE\+KEY\+[^\s+]+\+[0-9a-f]{8}\+[\w+/]{44}`,
		`nsec1[02-9ac-hj-np-z]{58}`,
		`private_key": *"(0x)?[0-9a-f]{64}"`,
		`seed": *"[0-9a-f]{64}"`,
	}
	for _, seed := range seeds {
		// Every program has long runs of 0 and of f, which two of the seeds are.
		if len(bytes.Trim(seed[1], "0f")) > 0 {
			forms = append(forms, string(seed[1]))
		}
	}
	for _, form := range forms {
		k = append(k, regexp.MustCompile(form))
	}
	return k
}

func (k keyFinder) in(data []byte) bool {
	return slices.ContainsFunc(k, func(form *regexp.Regexp) bool { return form.Match(data) })
}

func TestTheCheckOfContentsSeesEachFault(t *testing.T) {
	keys, want := newKeyFinder(t), layout{"chit": executable}
	program := func(inside string) []member { return []member{{"chit", executable, []byte("\x00" + inside + "\x00")}} }
	seeds, err := os.ReadFile(vectors.Own("motebit/seeds.json"))
	must.Do(t, err)
	for _, c := range []struct {
		all  []member
		want string
	}{
		{program("AGE-SECRET-KEY-"), ""},
		{nil, "chit is missing"},
		{append(program(""), member{".env", text, nil}), ".env is stray"},
		{append(program(""), program("")...), "chit is stray"},
		{[]member{{"chit", executable | fs.ModeSetuid, nil}}, "chit has mode urwxr-xr-x"},
		{program("AGE-SECRET-KEY-1" + strings.Repeat("Q", 58)), "chit holds a key"},
		{program("-----BEGIN EC PRIVATE" + " KEY-----\n" + strings.Repeat("A", 64)), "chit holds a key"},
		{program("PRIVATE+KEY+log.example+0123abcd+" + strings.Repeat("A", 44)), "chit holds a key"},
		{program(strings.ReplaceAll(string(seeds), "seed", "")), "chit holds a key"},
	} {
		if got := strings.Join(faults(t, c.all, want, keys), "; "); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
