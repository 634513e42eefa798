package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chit/chit/governance"
)

// A Host is a program that runs an agent.
type Host struct {
	Name, Title string
	// Advice is what the user must do before the hook runs.
	Advice string

	read    func(*event) error
	refuse  func(decision governance.Decision, reason string) []byte
	replace func(e *event, result []byte, note string) []byte
	// onError, if not nil, answers in place of exit status 2.
	onError func(reason string) []byte

	dir     func() string // the user's folder for the host
	private []string      // files in it that hold credentials, or could switch the hook off
	user    string        // the file in it that registers the hook
	project []string      // those that do so for one project

	events  []string
	handler func(command string) handler
	flat    bool                          // handlers are not in groups
	plugin  func(argv []string) []byte    // gives the whole file, for a host that runs no commands
	check   func(s *Settings) error       // finds why a hook that is registered would do less than it should
	rules   func(project bool) []HostRule // what the user has allowed and denied
}

// Hosts lists the hosts, the default first.
func Hosts() []*Host { return []*Host{claude(), codex(), gemini(), copilot(), opencode()} }

// FindHost gives the host of a name.
func FindHost(name string) (*Host, error) {
	var names []string
	for _, host := range Hosts() {
		if host.Name == strings.ToLower(name) {
			return host, nil
		}
		names = append(names, host.Name)
	}
	return nil, fmt.Errorf("there is no host %q; the hosts are %s", name, strings.Join(names, ", "))
}

// Prompts reports whether the host's own prompt can approve a call.
func (h *Host) Prompts() bool { return h.Name == claudeName }

// UserSettings names the file that registers the hook for all of a user's projects.
func (h *Host) UserSettings() string { return filepath.Join(h.dir(), h.user) }

// DefaultSettings is the user's file, except where a project has one that stays out of its repository and applies in its subfolders.
func (h *Host) DefaultSettings() string {
	if h.Name == claudeName {
		return localSettings
	}
	return h.UserSettings()
}

// SettingsFiles lists the files that can register the hook for a project.
func (h *Host) SettingsFiles(project string) (paths []string) {
	for _, name := range h.project {
		if path, err := filepath.Abs(filepath.Join(project, name)); err == nil && path != h.UserSettings() {
			paths = append(paths, path)
		}
	}
	return append(paths, h.UserSettings())
}

// PrivateFiles lists the settings and credentials of every host. A proxy must keep tools from them, since a hook may leave calls to it.
func PrivateFiles() (paths []string) {
	for _, host := range Hosts() {
		paths = append(paths, host.privateFiles()...)
	}
	return paths
}

// privateFiles follows the environment, which can move a host's folder from where the policy expects it.
func (h *Host) privateFiles() (paths []string) {
	for _, name := range append([]string{h.user}, h.private...) {
		if path := filepath.Join(h.dir(), name); filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (h *Host) fail(err error) ([]byte, error) {
	if h.onError == nil {
		return nil, err
	}
	return h.onError(errorText(err)), nil
}

// userDir gives the folder that a variable names, or else one below the user's own.
func userDir(variable, fallback string) string {
	if dir := os.Getenv(variable); dir != "" {
		return dir
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, fallback)
}
