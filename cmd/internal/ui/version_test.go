package ui

import (
	"runtime/debug"
	"testing"
)

func TestVersionSaysWhatTheBuildRecorded(t *testing.T) {
	const pseudo, nothing = "v0.0.0-20260301000000-0123abcd4567", "unknown (the build recorded no version or commit)"
	info := func(version, commit, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{
			Main:     debug.Module{Version: version},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: commit}, {Key: "vcs.modified", Value: modified}},
		}
	}
	for name, c := range map[string]struct {
		stamped string
		info    *debug.BuildInfo
		want    string
	}{
		"release": {"v1.2.3", info(pseudo, "0123abcd", "false"), "v1.2.3 (commit 0123abcd)"},
		"edited snapshot": {
			"v0.0.0-snapshot.1", info("v1.2.3+dirty", "0123abcd", "true"), "v0.0.0-snapshot.1 (commit 0123abcd, modified)",
		},
		"clone":            {"", info(pseudo, "0123abcd", "false"), pseudo + " (commit 0123abcd)"},
		"edited clone":     {"", info(pseudo+"+dirty", "0123abcd", "true"), pseudo + "+dirty (commit 0123abcd, modified)"},
		"only a commit":    {"", info("(devel)", "0123abcd", "false"), "unknown (commit 0123abcd)"},
		"by module path":   {"", info("v1.2.3", "", ""), "v1.2.3"},
		"-buildvcs=false":  {"", info("(devel)", "", ""), nothing},
		"no record at all": {"", nil, nothing},
	} {
		if got := newBuild(c.stamped, c.info).String(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
