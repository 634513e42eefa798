package ui

import "runtime/debug"

// version is set by the linker in a release or a snapshot.
var version string

// A build is what is known of where a program came from.
type build struct {
	version, commit string
	modified        bool
}

// Version names this build in one word, which is "unknown" if nothing was recorded.
func Version() string { return thisBuild().version }

func thisBuild() build {
	info, _ := debug.ReadBuildInfo()
	return newBuild(version, info)
}

func newBuild(stamped string, info *debug.BuildInfo) build {
	b := build{version: stamped}
	if info != nil {
		if b.version == "" && info.Main.Version != "(devel)" {
			b.version = info.Main.Version
		}
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				b.commit = setting.Value
			case "vcs.modified":
				b.modified = setting.Value == "true"
			}
		}
	}
	if b.version == "" {
		b.version = "unknown"
	}
	return b
}

func (b build) String() string {
	switch {
	case b.commit != "" && b.modified:
		return b.version + " (commit " + b.commit + ", modified)"
	case b.commit != "":
		return b.version + " (commit " + b.commit + ")"
	case b.version == "unknown":
		return "unknown (the build recorded no version or commit)"
	}
	return b.version
}
