package split

import (
	"bufio"
	"bytes"
	"io"
)

// Scanner reads lines of up to limit bytes as they arrive. Unlike
// bufio.ScanLines it does not search a long line again after each short read.
func Scanner(r io.Reader, limit int) *bufio.Scanner {
	lines, searched := bufio.NewScanner(r), 0
	lines.Buffer(nil, limit+len("\r\n"))
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	return lines
}
