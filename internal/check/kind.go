package check

import (
	"io/fs"
	"slices"

	"github.com/chit/chit/internal/canon"
)

// A Kind says how to recognise one type of artifact and how to check it.
//
// Check and CheckText may run twice on one artifact and on any goroutine, so
// they must do nothing but read their inputs and write to the Run.
type Kind struct {
	Type    Type
	Summary string // one line for `chit verify --kinds`
	// OnRequest marks a kind that is never guessed and needs --expect.
	OnRequest bool
	// Reads lists the options that it honours, of those that not every kind does.
	Reads Option

	// A JSON value is of this kind if it has all of Members and Match, if set, agrees.
	Members []string
	Match   func(doc canon.Doc) bool
	Check   func(c *Run, doc canon.Doc)

	// Chain, if set, makes a series of such values one artifact: Check runs on
	// each entry, and the Chain then sees the entries in order.
	Chain func(c *Run) Chain
	// ArrayOnly limits that to a JSON array which holds nothing else.
	ArrayOnly bool
	// LinesToo lets such a chain also be values that follow one another.
	LinesToo bool

	// Text recognises a format that is not JSON from its first 4 KiB or more.
	Text      func(head []byte) bool
	CheckText func(c *Run, text []byte)
	// PerLine makes each line of such a text an artifact.
	PerLine bool

	// Magic is how a binary format starts. Such a file is read in place.
	Magic     string
	CheckFile func(c *Run, file File)
	// Claims, if set, tells such a file from unrelated ones that a folder may hold.
	Claims func(file File) bool

	// LogIn, if set, opens the log inside such a file without checking it, or gives nil.
	LogIn func(file File) fs.FS

	// Folder recognises a folder that is one artifact, from the names in it.
	Folder      func(dir fs.FS, entries []fs.DirEntry) bool
	CheckFolder func(c *Run, folder Folder)
	// Owns, if set, names the files that are part of it. The folder's others are checked by themselves.
	Owns func(name string) bool
	// Confined opens such a folder so that no link can lead out of it.
	Confined bool

	// Replay, for a kind that holds decisions, gives a variant of it that also does a job.
	Replay func(job *ReplayJob) *Kind
}

// Matches reports whether doc has the form of this kind.
func (k *Kind) Matches(doc canon.Doc) bool {
	return k.Check != nil && doc.Has(k.Members...) && (k.Match == nil || k.Match(doc))
}

// A Chain joins checked entries into one result, on the Run that made it.
type Chain interface {
	// Add takes the next entry: its Errors, and the Link that Check left. An
	// entry that did not parse has a nil Link. The entry is reused afterwards.
	Add(entry *Entry)
	// Finish is called once, after at least one Add.
	Finish()
}

// An Entry is the outcome of checking one value of a series.
type Entry struct {
	Result
	Link any
	// ZeroedEnd is the end of a value that is not JSON and holds a zero byte, as a power cut leaves one. Else it is empty.
	ZeroedEnd string
}

// NoteZeros sets ZeroedEnd for a text that is not JSON.
func (e *Entry) NoteZeros(text []byte) {
	const kept = 128
	if slices.Contains(text, 0) {
		e.ZeroedEnd = string(text[max(0, len(text)-kept):])
	}
}
