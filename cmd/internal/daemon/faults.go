package daemon

import (
	"log/slog"
	"sync"
	"time"
)

// commitFaultLasts is how long a failed commit counts against health, if no
// later one shows that it is over. Nothing is written merely to find out.
const commitFaultLasts = time.Minute

// faults are why the gate cannot decide. Each is logged once, however many
// requests meet it, and so is its end.
type faults struct {
	logger *slog.Logger
	now    func() time.Time

	mu       sync.Mutex
	check    string // what is wrong with the governance or the log
	commit   string // why a request failed although both are valid, as on a full disk
	commitAt time.Time
}

func (f *faults) set(fault *string, err error) {
	switch {
	case err == nil && *fault != "":
		*fault = ""
		f.logger.Info("the gate has recovered")
	case err != nil && *fault != err.Error():
		*fault = err.Error()
		f.logger.Error("the gate cannot decide, so nothing is allowed", "cause", *fault)
	}
}

func (f *faults) checked(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.set(&f.check, err)
}

func (f *faults) failed(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.set(&f.commit, err)
	f.commitAt = f.now()
}

func (f *faults) committed() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.set(&f.commit, nil)
}

// known reports whether err is a fault that has been noted and still counts.
func (f *faults) known(err error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err.Error() == f.commit {
		f.commitAt = f.now()
		return true
	}
	return err.Error() == f.check
}

func (f *faults) none() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.check == "" && (f.commit == "" || f.now().Sub(f.commitAt) > commitFaultLasts)
}
