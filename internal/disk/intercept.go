package disk

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A Kind is a way of changing the disk.
type Kind string

// The kinds of step.
const (
	KindCreate   Kind = "create" // opens a file, and makes it if it is missing
	KindWrite    Kind = "write"
	KindTruncate Kind = "truncate"
	KindSync     Kind = "sync"
	KindMkdir    Kind = "mkdir"
	KindRename   Kind = "rename"
	KindRemove   Kind = "remove"
	KindSyncDir  Kind = "syncdir"
)

// A Step is one change to the disk.
type Step struct {
	Kind   Kind
	Path   string
	To     string // the new path, in a rename
	Offset int64  // where a write starts, or -1 for the file's own offset; the length after a truncation
	Size   int    // of a write
}

// An Interceptor decides what becomes of a step, and its error is the step's. Calling do(step.Size)
// takes the step, a smaller size tears a write, and with no call nothing changes. Steps may come from
// several goroutines. To crash, fail one step and all that follow.
type Interceptor func(step Step, do func(size int) error) error

type interception struct {
	prefix    string
	intercept Interceptor
}

var (
	// interceptions is nil in every program: only tests call Intercept.
	interceptions atomic.Pointer[[]*interception]
	intercepting  sync.Mutex
)

// Intercept passes the steps in and below a folder through intercept, until stop is called. It is for tests.
func Intercept(folder string, intercept Interceptor) (stop func()) {
	added := &interception{folder + string(filepath.Separator), intercept}
	editInterceptions(func(list []*interception) []*interception { return append(list, added) })
	return func() {
		editInterceptions(func(list []*interception) []*interception {
			return slices.DeleteFunc(list, func(i *interception) bool { return i == added })
		})
	}
}

func editInterceptions(edit func([]*interception) []*interception) {
	intercepting.Lock()
	defer intercepting.Unlock()
	var list []*interception
	if old := interceptions.Load(); old != nil {
		list = slices.Clone(*old)
	}
	list = edit(list)
	interceptions.Store(&list)
}

func interceptorOf(path string) Interceptor {
	list := interceptions.Load()
	if list == nil {
		return nil
	}
	for _, i := range *list {
		if strings.HasPrefix(path+string(filepath.Separator), i.prefix) {
			return i.intercept
		}
	}
	return nil
}

func take(step Step, do func() error) error {
	if intercept := interceptorOf(step.Path); intercept != nil {
		return intercept(step, func(int) error { return do() })
	}
	return do()
}
