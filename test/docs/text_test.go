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
	"github.com/chit/chit/internal/vectors"
)

func TestEveryPolicyIsAccepted(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) {
		for _, b := range p.blocks {
			if b.language != "yaml" {
				continue
			}
			if _, err := policy.Parse([]byte(b.policy())); err != nil {
				t.Errorf("%v, in\n%s", err, b.text)
			}
		}
	})
}

func TestEveryLinkResolves(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) {
		for _, m := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(p.prose, -1) {
			file, anchor, _ := strings.Cut(m[1], "#")
			target := p.name
			if file != "" {
				target = path.Join(path.Dir(p.name), file)
			}
			if _, err := os.Stat(vectors.Repo(target)); err != nil {
				t.Errorf("%s leads nowhere", m[1])
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s has no heading for #%s", target, anchor)
			}
		}
	})
}

// anchors spells each heading as GitHub does.
func (p page) anchors() (anchors []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(p.prose, -1) {
		anchors = append(anchors, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return anchors
}

func TestTheReadmeOpensWithTwoCommandsAndLeadsToEveryGuide(t *testing.T) {
	readme := readPage(t, "README.md")
	if first := readme.blocks[0].text; first != "go run ./cmd/chit verify spec/examples\ngo test ./...\n" {
		t.Errorf("it opens with\n%s", first)
	}
	eachPage(t, func(t *testing.T, p page) {
		if path.Dir(p.name) == "docs" && !strings.Contains(readme.prose, "("+p.name) {
			t.Error("the README has no link to it")
		}
	})
}

func TestTheArchitectureNamesRealFiles(t *testing.T) {
	for _, m := range regexp.MustCompile("`([\\w/-]+\\.go|(?:internal|cmd)/[\\w/-]+)`").FindAllStringSubmatch(readPage(t, "docs/architecture.md").prose, -1) {
		if _, err := os.Stat(vectors.Repo(filepath.FromSlash(m[1]))); err != nil {
			t.Errorf("there is no %s", m[1])
		}
	}
}
