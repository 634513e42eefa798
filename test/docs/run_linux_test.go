package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/internal/docpage"
)

// given makes what a block takes for granted. The keys are the starts of blocks.
var given = map[string]string{
	"chit identity rotate --agent --reason": `mkdir receipts; echo '{"prompt":"p","result":"r"}' | chit sign receipt > receipts/1.json`,
	"chit identity guardian accept":         `chit init --home ~/guardian`,
	`$ echo '{"id":"c1","tool":"pay"`: `sed -i '/^tools:/a\  pay: {risk: R4_MONEY, amount: amount_micro}' "$CHIT_HOME/policy.yaml"
		chit policy seal`,
	`$ echo '{"id":"c1","status"`: `chit grant issue --scope pay --max-micro 250000
		echo '{"id":"c1","tool":"pay","args":{"amount_micro":1}}' | chit gate`,
	"chit identity import": `install -D -m 600 spec/vectors/motebit/keys/config-plaintext.json ~/.motebit/config.json`,
	"chit erase 41": `sed -i '/^tools:/a\  lookup: {risk: R0_READ, subject: who}' "$CHIT_HOME/policy.yaml"; chit policy seal
		for i in {1..45}; do echo '{"tool":"read_chart","session":"s1"}'; done | chit gate
		echo '{"tool":"lookup","args":{"who":"ada@acme.example"}}' | chit gate`,
}

// whyNotRun says why a block cannot be run here. Only a few harmless programs ever are.
func whyNotRun(t *testing.T, b docpage.Block) string {
	local := []string{"chit", "chit-verify", "cd", "echo", "sed", "ask", "kill", "wait"}
	if strings.Contains(b.Text, "--unix-socket") {
		if _, err := exec.LookPath("curl"); err == nil || os.Getenv("CI") != "" {
			local = append(local, "curl")
		}
	} else if strings.Contains(b.Text, "://") {
		return "it needs a server"
	}
	if strings.Contains(b.Text, "--roots") {
		return "it needs a device and its vendor's roots"
	}
	for _, s := range b.Steps(t) {
		for _, words := range docpage.Calls(t, s.Command) {
			if !slices.Contains(local, words[0]) {
				return "it runs " + words[0]
			}
			if i := slices.IndexFunc(words, docpage.IsPlaceholder); i >= 0 && !strings.Contains(s.Command, "$CHIT_HOME") {
				return "it has the placeholder " + words[i]
			}
		}
	}
	return ""
}

// The examples of a page run in order in one shell. Run with -v to see which are left out.
func TestTheExamplesRun(t *testing.T) {
	docpage.Each(t, func(t *testing.T, p docpage.Page) {
		t.Parallel()
		var r *reader
		for _, b := range p.Blocks {
			steps := b.Steps(t)
			if b.Language == "yaml" || steps != nil {
				if why := whyNotRun(t, b); why != "" {
					mustRun := p.Name == "README.md" && b.Language == "console" || p.Name == "docs/daemon.md" && b.Language == "console"
					t.Logf("left out, since %s: %.50q", why, b.Text)
					if mustRun {
						t.Fail()
					}
					continue
				}
				if r == nil {
					r = newReader(t, p)
				}
				r.follow(b, steps)
			}
		}
	})
}

// A reader follows a page.
type reader struct {
	*shell
	ids map[string]string // the page's ids, and those that this run made in their place
}

func newReader(t *testing.T, p docpage.Page) *reader {
	r := &reader{newShell(t), map[string]string{}}
	if p.Name == "README.md" {
		return r
	}
	r.succeed(`export CHIT_HOME=~/home; ln -s "$CHIT_HOME"/{motebit,agent}.md .`)
	if !slices.ContainsFunc(p.Blocks, func(b docpage.Block) bool { return strings.Contains(b.Text, "chit init") }) {
		r.succeed("chit init")
	}
	return r
}

func (r *reader) follow(b docpage.Block, steps []docpage.Step) {
	if b.Language == "yaml" {
		if err := os.WriteFile(filepath.Join(r.home, "home", "policy.yaml"), []byte(b.Policy()), 0o600); err != nil {
			r.t.Fatal(err)
		}
	}
	for start, setUp := range given {
		if strings.HasPrefix(b.Text, start) {
			r.succeed(setUp)
		}
	}
	for _, s := range steps {
		command := s.Command
		for shown, actual := range r.ids {
			command = strings.ReplaceAll(command, shown, actual)
		}
		if strings.HasPrefix(s.Comment, "the guardian") {
			command = "CHIT_HOME=~/guardian " + command
		}
		if s.Shown == "" {
			r.succeed(command)
		} else if output, _ := r.run(command); !r.matches(s.Shown, output) {
			r.t.Fatalf("$ %s\nprints\n%s\nwhere the page shows\n%s", command, output, s.Shown)
		}
		if socket := regexp.MustCompile(`--listen (\S+).*&$`).FindStringSubmatch(command); socket != nil {
			r.succeed("until [ -S " + socket[1] + " ]; do sleep 0.05; done")
		}
	}
}

// matches compares output apart from times and ids, though one id on the page
// must always stand for the same. An ellipsis is any text, or alone any lines.
func (r *reader) matches(shown, output string) bool {
	const id = `\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b[0-9a-f]{12}\b|did:key:\w+`
	const time = `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)? UTC`
	var ids []string
	varying := regexp.MustCompile(`(?m)^…\n|…|` + time + `|` + id)
	pattern := varying.ReplaceAllStringFunc(regexp.QuoteMeta(withoutFractions(shown)+"\n"), func(part string) string {
		switch {
		case part == "…\n":
			return `(?:.*\n)*`
		case part == "…":
			return `.*`
		case strings.HasSuffix(part, "UTC"):
			return time
		}
		ids = append(ids, part)
		return "(" + id + ")"
	})
	found := regexp.MustCompile(`\A` + pattern + `\z`).FindStringSubmatch(output + "\n")
	if found == nil {
		return false
	}
	for i, name := range ids {
		if actual, known := r.ids[name]; known && actual != found[i+1] {
			return false
		}
		r.ids[name] = found[i+1]
	}
	return true
}

func withoutFractions(text string) string {
	return regexp.MustCompile(`\.\d+ UTC`).ReplaceAllString(text, " UTC")
}

func TestOutputThatDiffersDoesNotMatch(t *testing.T) {
	const shown = "ask 0123456789ab at 2027-01-02 12:00:00.5 UTC\n…\nallow 0123456789ab, …"
	for output, want := range map[string]bool{
		"ask aaaaaaaaaaaa at 2030-05-06 01:02:03 UTC\nx\ny\nallow aaaaaaaaaaaa, once": true,
		"ask aaaaaaaaaaaa at 2030-05-06 01:02:03 UTC\nallow bbbbbbbbbbbb, once":       false,
		"ask aaaaaaaaaaaa at 2030-05-06 01:02:03 UTC\ndeny aaaaaaaaaaaa, once":        false,
		"ask aaaaaaaaaaaa at 2030-05-06 01:02:03 UTC\nallow aaaaaaaaaaaa, once\nmore": false,
	} {
		if got := (&reader{ids: map[string]string{}}).matches(shown, output); got != want {
			t.Errorf("%q: %t", output, got)
		}
	}
}
