package mcp

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"strconv"
	"time"

	"github.com/chit/chit/internal/canon"
)

// An eventStream is where a series of server-sent events has got to, across the connections that carry it.
type eventStream struct {
	lastID string
	retry  time.Duration
}

// read calls handle with the data of each message event, until it gives false.
func (s *eventStream) read(body *meteredReader, handle func(data []byte) bool) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, canon.MaxSize+tailSize)
	var data []byte
	id, isMessage := s.lastID, true
	for lines.Scan() {
		field, value, _ := bytes.Cut(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			data = append(append(data, value...), ' ')
			if len(data) > canon.MaxSize+tailSize {
				return bufio.ErrTooLong
			}
		case "event":
			isMessage = len(value) == 0 || string(value) == "message"
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 24); err == nil {
				s.retry = time.Duration(ms) * time.Millisecond
			}
		}
		if len(lines.Bytes()) > 0 {
			if len(data) == 0 { // an idle stream's comments add up to no message
				body.release()
			}
			continue
		}
		s.lastID, data = id, bytes.TrimSpace(data)
		if isMessage && len(data) > 0 && !handle(data) {
			return nil
		}
		data, isMessage = nil, true
		body.release()
	}
	return lines.Err()
}

// pause waits before the stream is opened again, and reports whether it is still wanted.
func (s *eventStream) pause(ctx context.Context, failures int) bool {
	closedWithin(max(s.retry, 100*time.Millisecond<<min(failures, 8)), ctx.Done())
	return ctx.Err() == nil
}

// smallMessage is how much of a message may be read without taking a turn.
const smallMessage = 64 << 10

// A meteredReader takes one of a few turns to read a large message, so that many
// open responses cannot all be in memory while the client is not reading.
type meteredReader struct {
	io.Reader
	turns chan struct{}
	count int
	holds bool
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if m.count > smallMessage && !m.holds {
		m.turns <- struct{}{}
		m.holds = true
	}
	n, err := m.Reader.Read(p)
	m.count += n
	return n, err
}

// release is called when a message has been handled.
func (m *meteredReader) release() {
	if m.holds {
		<-m.turns
	}
	m.count, m.holds = 0, false
}
