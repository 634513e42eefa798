package chit_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// related are vectors that bear on one another.
var related = strings.Fields(`
	identity/basic.md identity/rotated-once.md identity/rotated-twice.md identity/recovery-unpinned-guardian.md
	receipt/basic.json receipt/window-current.json receipt/window-middle.json receipt/window-retired.json receipt/changed-field.json
	grant/basic.json token/tick.json revocation/valid.json revocation/third-party.json revocation/wrong-signer.json`)

// missingTrust are the codes that the right identity file may settle.
var missingTrust = []string{"id_unbound", "no_key", "wrong_identity", "key_not_in_identity"}

// place copies a file or a folder into a tree, perhaps with one bit changed. A folder's files go straight into dir.
func place(t *rapid.T, tree fstest.MapFS, source, dir string) {
	altered := rapid.IntRange(0, 3).Draw(t, "altered") == 0
	put := func(from, name string) {
		data := must.Get(os.ReadFile(from))
		if altered {
			data[len(data)/2] ^= 1
		}
		if tree[path.Join(dir, name)] == nil {
			tree[path.Join(dir, name)] = &fstest.MapFile{Data: data}
		}
	}
	if !must.Get(os.Stat(source)).IsDir() {
		put(source, fmt.Sprint(len(tree), "-", filepath.Base(source)))
		return
	}
	_ = fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			put(filepath.Join(source, name), name)
		}
		return nil
	})
}

// judge gives the worst result of each file.
func judge(tree fstest.MapFS, o chit.Options) map[string]chit.Result {
	results := map[string]chit.Result{}
	for r := range must.Get(chit.NewVerifier(o)).FS(tree) {
		if worst, seen := results[r.Source]; !seen || rank(r) < rank(worst) {
			results[r.Source] = r
		}
	}
	return results
}

func rank(r chit.Result) int {
	return slices.Index([]chit.Status{chit.Invalid, chit.Unproven, chit.Verified}, r.Status)
}

func TestAddingAFileARevocationOrADemandNeverImprovesAVerdict(t *testing.T) {
	var adders []func(chit.Options) chit.Options
	eachDemand(t, func(name string, _ demand, add func(chit.Options) chit.Options) {
		if name != "Quorum" && name != "WitnessAge" {
			adders = append(adders, add)
		}
	})
	all := samples(t)
	kinds := slices.Sorted(maps.Keys(all))
	var pool []string
	for _, kind := range kinds {
		// A skill takes its whole folder, whose files are then its data and not artifacts.
		if kind != "skill" {
			pool = append(pool, all[kind].path)
		}
	}
	var relatedPaths []string
	for _, name := range related {
		relatedPaths = append(relatedPaths, vectors.Own("motebit/"+name))
	}
	anyPath := rapid.OneOf(rapid.SampledFrom(pool), rapid.SampledFrom(relatedPaths), rapid.Just(all["log"].path))
	anyDir := rapid.SampledFrom([]string{".", "a", "a/b"})

	step := func(t *rapid.T, anchor sample) {
		tree, options := fstest.MapFS{}, anchor.options
		place(t, tree, anchor.path, anyDir.Draw(t, "dir"))
		for range 4 {
			before, trusting := judge(tree, options), false
			switch rapid.SampledFrom([]string{"file", "file", "file", "revocation", "identity", "demand"}).Draw(t, "add") {
			case "file":
				added := anyPath.Draw(t, "path")
				trusting = strings.HasSuffix(added, ".md")
				place(t, tree, added, anyDir.Draw(t, "dir"))
			case "revocation":
				options.Revocations = [][]byte{must.Get(os.ReadFile(vectors.Own("motebit/revocation/valid.json")))}
			case "identity":
				trusting = true
				added := must.Get(os.ReadFile(rapid.SampledFrom(relatedPaths[:3]).Draw(t, "identity")))
				options.Identities = append(slices.Clip(options.Identities), added)
			case "demand":
				expectNoBetter(t, before, judge(tree, rapid.SampledFrom(adders).Draw(t, "demand")(options)), false)
				continue
			}
			expectNoBetter(t, before, judge(tree, options), trusting)
		}
	}
	vectors.Property(t, func(t *rapid.T) {
		step(t, all[rapid.Permutation(kinds).Draw(t, "kinds")[0]])
		step(t, sample{rapid.SampledFrom(relatedPaths).Draw(t, "related"), chit.Options{At: mintedAt}})
	})
}

func expectNoBetter(t *rapid.T, before, after map[string]chit.Result, trusting bool) {
	for place, was := range before {
		now, present := after[place]
		switch code := outcome(was); {
		case code == "nothing_to_hold" || code == "empty": // it says that a file is missing
		case !present && was.Status != chit.Verified:
			t.Fatalf("%s was %s, and is now passed over", place, code)
		case present && rank(now) > rank(was) && (!trusting || !slices.Contains(missingTrust, code)):
			t.Fatalf("%s was %s, and is now %s", place, code, outcome(now))
		}
	}
}

func TestEveryArtifactOfAPipeGetsOneResultHoweverLongItIs(t *testing.T) {
	grant, revocation := compact(vectors.Motebit(t, "grant/basic.json")), compact(vectors.Motebit(t, "revocation/valid.json"))
	const between = 20_000
	results := readAll(chit.Options{At: mintedAt}, slices.Concat(grant, bytes.Repeat([]byte("\n{}"), between), []byte("\n"), revocation))
	grants := slices.DeleteFunc(slices.Clone(results), func(r chit.Result) bool { return r.Type != "standing-delegation" })
	if len(results) != between+2 || outcomes(grants) != "revoked" {
		t.Errorf("%d results, and the grant is %s", len(results), outcomes(grants))
	}
}
