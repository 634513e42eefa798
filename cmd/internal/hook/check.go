package hook

import (
	"fmt"
	"os/exec"
)

// Check reports whether a settings file registers the hook, and why it would
// not run. The host may carry on without a hook that it cannot start.
func (h *Host) Check(path string) (installed bool, err error) {
	s, err := h.ReadSettings(path)
	if err != nil {
		return false, err
	}
	programs, err := s.replace(nil)
	if err != nil {
		return false, err
	}
	var disabled bool
	if err := s.root.get("disableAllHooks", &disabled); err == nil && disabled {
		return false, fmt.Errorf("%s sets disableAllHooks, so no hook runs", path)
	}
	if len(programs) == 0 {
		return false, nil
	}
	for _, event := range h.events {
		if programs[event] == "" && event != postToolBatch && event != userPromptSubmit { // which gate nothing
			return true, fmt.Errorf("the hook in %s is not registered for %s", path, event)
		}
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return true, fmt.Errorf("the hook in %s runs %s, which is missing, so calls may go unchecked", path, program)
		}
	}
	return true, nil
}

// Shortfall says why a hook that is installed in a file may do less than it should.
func (h *Host) Shortfall(path string) error {
	s, err := h.ReadSettings(path)
	if err != nil || h.check == nil {
		return err
	}
	return h.check(s)
}
