package ui

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// A Time is a flag that holds a moment.
type Time struct{ time.Time }

// Type names the flag's value in help.
func (*Time) Type() string { return "TIME" }

func (t *Time) String() string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

// Set reads RFC 3339, a date, or Unix milliseconds. With no zone, a time is UTC.
func (t *Time) Set(text string) error {
	text = strings.ToUpper(strings.TrimSpace(text))
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil {
		// Read as milliseconds, seconds or 20260301 would silently mean 1970.
		if ms != 0 && ms < 1e11 {
			return errors.New("too small for Unix milliseconds; multiply seconds by 1000, or write a date as 2026-03-01")
		}
		t.Time = time.UnixMilli(ms)
		return nil
	}
	text = strings.Replace(strings.TrimSuffix(text, " UTC"), " ", "T", 1)
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", "2006-1-2", "2006/1/2",
	} {
		if parsed, err := time.Parse(layout, text); err == nil {
			t.Time = parsed
			return nil
		}
	}
	return errors.New("write a time as 2026-03-01T12:00:00Z, as 2026-03-01 (year first), or in Unix milliseconds")
}
