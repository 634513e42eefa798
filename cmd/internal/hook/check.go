package hook

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// SettingsFiles lists the settings that apply in the working folder.
func SettingsFiles() (paths []string) {
	for _, name := range []string{ProjectSettings, localSettings} {
		if path, err := filepath.Abs(name); err == nil {
			paths = append(paths, path)
		}
	}
	if user, err := UserSettings(); err == nil && !slices.Contains(paths, user) {
		paths = append(paths, user)
	}
	return paths
}

// Check reports whether a settings file registers the hook, and why it would
// not run. The host may carry on without a hook that it cannot start.
func Check(path string) (installed bool, err error) {
	s, err := ReadSettings(path)
	if err != nil {
		return false, err
	}
	handlers, err := s.replace(nil)
	if err != nil {
		return false, err
	}
	var disabled bool
	if err := s.root.get("disableAllHooks", &disabled); err == nil && disabled {
		return false, fmt.Errorf("%s sets disableAllHooks, so no hook runs", path)
	}
	if len(handlers) == 0 {
		return false, nil
	}
	for _, event := range events() {
		h, ok := handlers[event]
		if !ok {
			return true, fmt.Errorf("the hook in %s is not registered for %s", path, event)
		}
		if _, err := exec.LookPath(h.Command); err != nil {
			return true, fmt.Errorf("the hook in %s runs %s, which is missing, so calls may go unchecked", path, h.Command)
		}
	}
	return true, nil
}
