// Package release tests what goreleaser built. `.ci/run snapshot archives` builds it and runs these.
package release

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

var distFolder = flag.String("dist", "", "the folder that goreleaser filled from the last commit")

// A release is goreleaser's account of what it built.
type release struct {
	Version string `json:"version"`
	Commit  string `json:"commit"`
}

func built(t *testing.T) release {
	if *distFolder == "" {
		t.Skip("no -dist folder was given")
	}
	return vectors.Load[release](t, filepath.Join(*distFolder, "metadata.json"))
}

// file gives the path of, say, the "chit" archive that ends "linux_amd64.tar.gz".
func (r release) file(name, ending string) string {
	return filepath.Join(*distFolder, name+"_"+r.Version+"_"+ending)
}

// portable gives the path of a download that is the same for every system.
func (r release) portable(name, extension string) string {
	return filepath.Join(*distFolder, name+"_"+r.Version+extension)
}

// tracked lists the files of the released commit in a folder.
func (r release) tracked(t *testing.T, folder string) []string {
	return strings.Fields(run(t, vectors.Repo(), "git", "ls-tree", "--name-only", r.Commit, folder+"/"))
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// A member is anything in an archive but a folder.
type member struct {
	name string
	mode fs.FileMode
	data []byte
}

// members reads an archive, or the files that a Debian package installs.
func members(t *testing.T, file string) []member {
	switch filepath.Ext(file) {
	case ".zip":
		return zipMembers(t, file)
	case ".deb":
		return tarMembers(t, []byte(run(t, "", "dpkg-deb", "--fsys-tarfile", file)))
	}
	return tarMembers(t, gunzip(t, vectors.Read(t, file)))
}

func tarMembers(t *testing.T, data []byte) (all []member) {
	for r := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		must.Do(t, err)
		if header.Uid != 0 || header.Gid != 0 {
			t.Errorf("%s belongs to %d:%d, not root", header.Name, header.Uid, header.Gid)
		}
		if header.Typeflag != tar.TypeDir {
			data, err := io.ReadAll(r)
			must.Do(t, err)
			all = append(all, member{path.Clean(header.Name), header.FileInfo().Mode(), data})
		}
	}
}

func zipMembers(t *testing.T, file string) (all []member) {
	r, err := zip.OpenReader(file)
	must.Do(t, err)
	defer r.Close()
	for _, f := range r.File {
		if !f.Mode().IsDir() {
			data, err := fs.ReadFile(r, f.Name)
			must.Do(t, err)
			all = append(all, member{f.Name, f.Mode(), data})
		}
	}
	return all
}

func gunzip(t *testing.T, packed []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	must.Do(t, err)
	data, err := io.ReadAll(r)
	must.Do(t, err)
	return data
}
