package release

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// A shipment is files that goreleaser copies from the repository.
type shipment struct{ Src, Dst string }

// shipped reads from goreleaser's settings what each download holds under its path in the repository. It builds nothing.
func shipped(t *testing.T) map[string][]string {
	var config struct {
		Archives []struct {
			ID    string
			Files []shipment
		}
		Nfpms []struct{ Contents []shipment }
	}
	must.Do(t, yaml.Unmarshal(must.Read(t, vectors.Repo(".goreleaser.yaml")), &config))
	all := map[string][]string{}
	add := func(download, pattern string) {
		all[download] = append(all[download], must.Get(fs.Glob(os.DirFS(vectors.Repo()), pattern))...)
	}
	for _, archive := range config.Archives {
		for _, file := range archive.Files {
			if !strings.HasPrefix(file.Src, "packaging/generated/") {
				add(archive.ID, file.Src)
			}
		}
	}
	for _, file := range config.Nfpms[0].Contents {
		if place := strings.TrimPrefix(file.Dst, "/usr/share/doc/chit/"); place == file.Src || place == path.Dir(file.Src)+"/" {
			add("deb", file.Src)
		}
	}
	return all
}

var markdownLink = regexp.MustCompile(`\]\(([^)#:\s]+)[)#]`)

// needs lists what a page links to, and the files under spec that its examples read.
func needs(name, text string) (paths []string) {
	inExample, folder := false, "."
	for line := range strings.Lines(text) {
		words := strings.Fields(strings.TrimPrefix(line, "$ "))
		switch {
		case strings.HasPrefix(line, "```"):
			inExample, folder = !inExample, "."
		case !inExample:
			for _, link := range markdownLink.FindAllStringSubmatch(line, -1) {
				paths = append(paths, path.Join(path.Dir(name), link[1]))
			}
		case len(words) == 2 && words[0] == "cd":
			folder = path.Join(folder, words[1])
		case len(words) > 0 && strings.HasPrefix(words[0], "chit"):
			for _, word := range words {
				file := path.Join(folder, word)
				if _, err := os.Stat(vectors.Repo(file)); err == nil && strings.HasPrefix(file, "spec/") {
					paths = append(paths, file)
				}
			}
		}
	}
	return paths
}

func TestTheDocsInADownloadNeedNothingOutsideIt(t *testing.T) {
	downloads, checked := shipped(t), 0
	for download, files := range downloads {
		for _, name := range files {
			if path.Ext(name) != ".md" {
				continue
			}
			for _, need := range needs(name, string(must.Read(t, vectors.Repo(name)))) {
				checked++
				if !slices.ContainsFunc(files, func(file string) bool { return file == need || strings.HasPrefix(file, need+"/") }) {
					t.Errorf("%s: %s needs %s; add it to .goreleaser.yaml", download, name, need)
				}
			}
		}
	}
	if len(downloads) != 3 || checked < 100 {
		t.Errorf("only %d downloads and %d links were found", len(downloads), checked)
	}
}

func TestWhatADownloadCopiesHoldsNoKey(t *testing.T) {
	keys := newKeyFinder(t)
	for _, name := range shipped(t)["chit"] {
		if keys.in(must.Read(t, vectors.Repo(name))) {
			t.Errorf("%s holds a key", name)
		}
	}
}
