//go:build unix

package agents_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestAFilterThatIsHeldUpStillTakesAllThatItsLinePrinted(t *testing.T) {
	newWorkspace(t, "")
	printed, out, err := os.Pipe()
	must.Do(t, err)
	defer printed.Close()
	must.Do(t, out.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
	filling, _ := out.Write(make([]byte, 1<<20)) // so that the filter waits at its first line

	key := madeUpKey()
	line := fmt.Sprintf(`printf '(began)\n%s'; sleep 0.2; echo %s; : >ended`, key[:10], key[10:])
	cmd := chittest.Command(t, "hook", "shell", "--", "sh", "-c", line)
	cmd.Stdout = out
	must.Do(t, cmd.Start())
	must.Do(t, out.Close())
	must.Eventually(t, "the line did not end", func() error { return os.Remove("ended") })
	time.Sleep(1500 * time.Millisecond) // longer than the filter waits for what a line leaves in the background
	if got := string(must.Get(io.ReadAll(printed))[filling:]); got != "(began)\n[REDACTED:API_KEY]\n" {
		t.Errorf("it printed %q", got)
	}
	must.Do(t, cmd.Wait())
}

func TestAFilterEndsWithItsLineAndStillScreensWhatThatLeftRunning(t *testing.T) {
	newWorkspace(t, "")
	printed, out, err := os.Pipe()
	must.Do(t, err)
	defer printed.Close()
	in, release, err := os.Pipe()
	must.Do(t, err)
	defer release.Close()
	cmd := chittest.Command(t, "hook", "shell", "--", "sh", "-c", "echo '(began)'; exec 3<&0; cat <&3 &")
	cmd.Stdin, cmd.Stdout = in, out
	must.Do(t, cmd.Run())
	must.Get(fmt.Fprintln(release, madeUpKey()))
	must.Do(t, errors.Join(in.Close(), out.Close(), release.Close()))
	if got := string(must.Get(io.ReadAll(printed))); got != "(began)\n[REDACTED:API_KEY]\n" {
		t.Errorf("it printed %q", got)
	}
}
