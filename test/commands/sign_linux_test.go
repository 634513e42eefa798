package commands_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestSignPrintsNothingIfItsKeyIsRotatedMeanwhile(t *testing.T) {
	t.Parallel()
	const task = `{"result":"r"}`
	h, pipe := chittest.Init(t, chittest.Policy), filepath.Join(t.TempDir(), "nested")
	nested := h.OK(task, "sign", "receipt")
	must.Do(t, syscall.Mkfifo(pipe, 0o600))
	var stdout, stderr strings.Builder
	sign := h.Command("sign", "receipt", "--nest", pipe)
	sign.Stdin, sign.Stdout, sign.Stderr = strings.NewReader(task), &stdout, &stderr
	must.Do(t, sign.Start())

	// The command opens the pipe once it has loaded its key, and signs once the pipe is closed.
	w := must.Get(os.OpenFile(pipe, os.O_WRONLY, 0))
	h.OK("", "identity", "rotate", "--agent")
	must.Get(w.WriteString(nested))
	must.Do(t, w.Close())
	if err := sign.Wait(); err == nil || stdout.Len() > 0 {
		t.Errorf("it printed %q: %v", stdout.String(), err)
	}
	must.Contain(t, stderr.String(), "rotated meanwhile")
}
