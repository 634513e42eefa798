package receipt

import (
	"bytes"
	"testing"
)

func FuzzSkillMatter(f *testing.F) {
	f.Add([]byte("name: a # b\nlist: [1, true, ~, 2026-03-01, \"#\"]\nmap:\n  7: |\n    text\n"))
	f.Add([]byte("a: &x [*x]\n<<: {b: 010}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		value, _, err := readSkillFrontMatter(text)
		if err != nil {
			return
		}
		// JSON is YAML, so what was read must read back as itself.
		if again, _, err := readSkillFrontMatter(value); err == nil && !bytes.Equal(again, value) {
			t.Errorf("%s reads back as %s", value, again)
		}
	})
}
