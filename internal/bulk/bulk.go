// Package bulk checks a stream of artifacts on every core, in bounded memory,
// and reports on them in order.
//
// Artifacts travel in chunks. A worker first checks a chunk with every
// signature presumed good, then proves the presumption with one batch
// equation, and checks again, one signature at a time, each artifact that the
// batch leaves suspect. So no kind needs to know about batches.
package bulk

import (
	"iter"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/pipe"
	"github.com/chit/chit/internal/split"
)

// minChunk is the fewest tasks for which a batch is worth filling.
const minChunk = 512

// A Source is a named input and what it is judged against.
type Source struct {
	Name  string
	Trust *check.Trust
	// Observe, if set, sees each text as it is fed.
	Observe func(text []byte)
	// Slow marks an input that may keep its reader waiting.
	Slow bool

	// These are set for a code fence, in which no further one is looked for:
	// the lines before it, and whether other text lies around it.
	fenced    bool
	firstLine int
	wrapped   bool
}

// A task is one artifact, one entry of a chain, or a chain's end.
type task struct {
	source     *Source
	start, end int // its text, in the chunk's data
	line       int
	element    int
	err        error
	explain    bool

	kind   *check.Kind      // nil until recognised
	job    func(*check.Run) // replaces checking a text
	series *series          // the chain that it belongs to
	last   bool             // it only marks the end of the series
}

type series struct {
	run   *check.Run
	chain check.Chain
}

type chunk struct {
	data    []byte
	tasks   []task
	entries []check.Entry
	// embedded has, for a task that is no artifact itself, the results of those inside it.
	embedded map[int][]check.Result
}

// A Feed takes the inputs of one run.
type Feed struct {
	kinds   []check.Kind
	chunk   *chunk
	send    func(*chunk) bool
	spare   chan *chunk
	size    int // tasks in a full chunk
	count   int // artifacts so far
	parser  canon.Parser
	stopped bool
}

// Stopped reports that the caller wants no more results.
func (f *Feed) Stopped() bool { return f.stopped }

// Count is how many artifacts have been fed.
func (f *Feed) Count() int { return f.count }

func (f *Feed) add(t task, text []byte) {
	if f.chunk == nil {
		select {
		case f.chunk = <-f.spare:
			f.chunk.data, f.chunk.tasks = f.chunk.data[:0], f.chunk.tasks[:0]
		default:
			f.chunk = new(chunk)
		}
	}
	c := f.chunk
	t.start, t.end = len(c.data), len(c.data)+len(text)
	if t.series == nil {
		t.explain = f.count == 0 || t.source.Trust.Explain
		f.count++
	}
	c.data, c.tasks = append(c.data, text...), append(c.tasks, t)
	// Facts take several times the memory of a bare result.
	explained := t.explain && len(c.tasks) >= minChunk
	if explained || len(c.tasks) >= f.size || len(c.data) >= f.size<<10 {
		f.flush()
	} else if len(c.tasks) == 32 && cap(c.tasks) < f.size {
		// The stream is long, and growing by steps would leave several times as much garbage.
		c.data = append(make([]byte, 0, (f.size+32)<<10), c.data...)
		c.tasks = append(make([]task, 0, f.size), c.tasks...)
	}
}

func (f *Feed) flush() {
	if f.chunk != nil && !f.stopped {
		f.stopped = !f.send(f.chunk)
	}
	f.chunk = nil
}

// Job adds an artifact that job checks by itself.
func (f *Feed) Job(source *Source, kind *check.Kind, job func(*check.Run)) {
	f.add(task{source: source, kind: kind, job: job}, nil)
}

// Refuse adds an input that cannot be checked.
func (f *Feed) Refuse(source *Source, code, hint, message string) {
	f.Job(source, nil, func(c *check.Run) { c.Fail(code, hint, "%s", message) })
}

// Run checks what fill feeds it. Fill runs on a goroutine of its own.
func Run(kinds []check.Kind, progress func(int), fill func(*Feed)) iter.Seq[check.Result] {
	return func(yield func(check.Result) bool) {
		// A larger batch is cheaper for each signature; this much fits the memory budget.
		f := &Feed{kinds: kinds, size: max(minChunk, 4096/max(2, pipe.Workers())), spare: make(chan *chunk, pipe.Workers()+3)}
		chunks := func(send func(*chunk) bool) {
			f.send = send
			fill(f)
			f.flush()
		}
		for c := range pipe.Ordered(chunks, func() func(*chunk) { return (&worker{kinds: kinds}).check }) {
			if !c.report(yield, progress) {
				return
			}
			select {
			case f.spare <- c:
			default:
			}
		}
	}
}

// RunHere is Run on the caller's goroutine alone, for an input so small that starting others would cost more than it saves.
func RunHere(kinds []check.Kind, progress func(int), fill func(*Feed)) iter.Seq[check.Result] {
	return func(yield func(check.Result) bool) {
		w := &worker{kinds: kinds}
		f := &Feed{kinds: kinds, size: minChunk, send: func(c *chunk) bool {
			w.check(c)
			return c.report(yield, progress)
		}}
		fill(f)
		f.flush()
	}
}

func (c *chunk) report(yield func(check.Result) bool, progress func(int)) bool {
	more := c.emit(yield)
	if more && progress != nil {
		progress(len(c.tasks))
	}
	return more
}

func (c *chunk) emit(yield func(check.Result) bool) bool {
	for i := range c.tasks {
		if !c.emitTask(i, yield) {
			return false
		}
	}
	return true
}

// emitTask yields a task's results. An entry of a chain has none, and is added to its chain.
func (c *chunk) emitTask(i int, yield func(check.Result) bool) bool {
	t := &c.tasks[i]
	switch {
	case c.embedded[i] != nil:
		for _, r := range c.embedded[i] {
			if !yield(r) {
				return false
			}
		}
		return true
	case t.series == nil:
		return yield(c.entries[i].Result)
	case t.last:
		t.series.finish(t.err)
		t.source.conclude(t.series.run)
		return yield(t.series.run.Result)
	}
	t.series.add(&c.entries[i])
	return true
}

func newSeries(c *check.Run, start func(*check.Run) check.Chain) *series {
	c.Chain = new(check.Span)
	return &series{run: c, chain: start(c)}
}

func (s *series) add(entry *check.Entry) {
	s.chain.Add(entry)
	s.run.Chain.Entries++
}

func (s *series) finish(readErr error) {
	switch {
	case readErr != nil:
		// What looked like damage may be only the failed read.
		s.run.Errors, s.run.Chain.BrokenAt = nil, nil
		s.run.Fail(check.CodeUnreadable, "", "%v", readErr)
	case s.run.Chain.Entries == 0:
		s.run.Fail(CodeEmpty, emptyHint, "it has no entries, so it proves nothing")
	default:
		s.chain.Finish()
	}
}

// Items is a stream of JSON texts; *split.Reader is one.
type Items interface {
	Next() (split.Item, bool)
	Err() error
}

// Chain checks items as one chain of the given kind, recording on c. It is
// for kinds whose entries lie in a database, a folder or an archive.
func Chain(c *check.Run, kind *check.Kind, items Items) {
	source := &Source{Name: c.Source, Trust: c.Trust}
	s := newSeries(c, kind.Chain)
	for range Run(nil, c.Trust.Progress, func(f *Feed) {
		f.size = 512 // few entries hold a signature, and a chunk that stays in cache is faster
		for item, ok := items.Next(); ok; item, ok = items.Next() {
			f.addItem(source, kind, s, item)
		}
	}) {
		// Without an end mark the entries yield no result.
		continue
	}
	s.finish(items.Err())
}

func (f *Feed) addItem(source *Source, kind *check.Kind, s *series, item split.Item) {
	if source.Observe != nil {
		source.Observe(item.Text)
	}
	if item.Line > 0 {
		item.Line += source.firstLine
	}
	f.add(task{source: source, kind: kind, series: s, line: item.Line, element: item.Element, err: item.Err}, item.Text)
}
