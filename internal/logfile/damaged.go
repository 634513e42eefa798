package logfile

import (
	"io/fs"
	"slices"
)

// ListDamaged is List for a log whose files may not all be readable. A Reader finds out which.
func ListDamaged(dir fs.FS) []Segment {
	if list, err := List(dir); err == nil {
		return list
	}
	var list []Segment
	entries, _ := fs.ReadDir(dir, ".") // a folder that is gone has no segments
	for _, entry := range entries {
		first, isSegment := segmentFirst(entry.Name())
		info, err := entry.Info()
		if isSegment && err == nil {
			list = append(list, Segment{first, info.Size()})
		}
	}
	return slices.CompactFunc(list, func(a, b Segment) bool { return a.First == b.First })
}
