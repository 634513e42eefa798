// Package docs checks the README and the guides against what the programs do.
package docs

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/docpage"
	"github.com/chit/chit/internal/vectors"
)

func TestEveryPolicyIsAccepted(t *testing.T) {
	docpage.Each(t, func(t *testing.T, p docpage.Page) {
		for _, b := range p.Blocks {
			if b.Language != "yaml" {
				continue
			}
			if _, err := policy.Parse([]byte(b.Policy())); err != nil {
				t.Errorf("%v, in\n%s", err, b.Text)
			}
		}
	})
}

func TestEveryLinkResolves(t *testing.T) {
	docpage.Each(t, func(t *testing.T, p docpage.Page) {
		for _, m := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(p.Prose, -1) {
			file, anchor, _ := strings.Cut(m[1], "#")
			target := p.Name
			if file != "" {
				target = path.Join(path.Dir(p.Name), file)
			}
			if _, err := os.Stat(vectors.Repo(target)); err != nil {
				t.Errorf("%s leads nowhere", m[1])
			} else if anchor != "" && !slices.Contains(anchorsOf(docpage.Read(t, target)), anchor) {
				t.Errorf("%s has no heading for #%s", target, anchor)
			}
		}
	})
}

// anchorsOf spells each heading as GitHub does.
func anchorsOf(p docpage.Page) (anchors []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(p.Prose, -1) {
		anchors = append(anchors, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return anchors
}

func TestTheReadmeOpensWithTwoCommandsAndLeadsToEveryGuide(t *testing.T) {
	readme := docpage.Read(t, "README.md")
	if first := readme.Blocks[0].Text; first != "go run ./cmd/chit verify spec/examples\ngo test ./...\n" {
		t.Errorf("it opens with\n%s", first)
	}
	docpage.Each(t, func(t *testing.T, p docpage.Page) {
		if path.Dir(p.Name) == "docs" && !strings.Contains(readme.Prose, "("+p.Name) {
			t.Error("the README has no link to it")
		}
	})
}

func TestTheArchitectureNamesRealFiles(t *testing.T) {
	path := regexp.MustCompile("`([\\w/-]+\\.go|(?:internal|cmd)/[\\w/-]+)`")
	for _, m := range path.FindAllStringSubmatch(docpage.Read(t, "docs/architecture.md").Prose, -1) {
		if _, err := os.Stat(vectors.Repo(filepath.FromSlash(m[1]))); err != nil {
			t.Errorf("there is no %s", m[1])
		}
	}
}
