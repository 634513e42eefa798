package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// readLabels reads the gates file that is named, or else the one beside a folder of tiles.
// A server does not give it out: labels tell what the gates' random names hide.
func readLabels(from source, path string) ([]enrolment, error) {
	if path == "" && strings.Contains(string(from), "://") {
		return nil, nil
	}
	if path == "" {
		list, _, _ := folder(filepath.Join(string(from), "..")).enrolments() // an auditor may not be let to read it
		return list, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--gates: %w", err)
	}
	defer file.Close()
	return parseEnrolments(path, file)
}

// label gives each gate the last label of a key that it has published with.
func (l *fleetLog) label(enrolled []enrolment) {
	for _, e := range enrolled {
		if h := l.gates[e.key.Origin]; h != nil && e.label != "" && slices.Contains(h.keys, e.key) {
			h.label = e.label
		}
	}
}
