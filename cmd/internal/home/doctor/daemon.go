package doctor

import (
	"os"
	"time"

	"github.com/chit/chit/cmd/internal/daemon"
	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
)

const oneUser = "one OS user: an agent that runs as this user can read its own key and rewrite the log"

// Daemon examines the daemon at addr, as one sender finds it. That needs no home. The function asks the daemon.
func Daemon(addr string, now time.Time, askSelf func() (*remote.Self, error)) Report {
	var report Report
	self, err := askSelf()
	if err != nil {
		report.Add("daemon", Problem("check --daemon and --token-file, and run `chit daemon --check` as the daemon's user", "%v", err))
		return report
	}
	report.Add("daemon", OK("%s decides under policy %d of log %s", addr, self.Policy, self.Log))
	socket, err := daemon.NewSocket(addr, "")
	if err == nil && !self.Remote && socket.Exposure() != "" {
		report.Add("socket", Warning("start the daemon with another --listen", "%s", socket.Exposure()))
	}
	ownFolder, _ := os.UserHomeDir()
	if self.Tilde != "" && self.Tilde != ownFolder {
		report.Add("paths", Warning("set HOME to this user's folder for the daemon, or write those paths in full",
			"to the daemon the policy's ~ is %s, so rules that use it do not cover this user's files", self.Tilde))
	}
	if self.DirClosed {
		report.Add("paths", Problem("put the daemon's user in its group, and run chmod g+rx on it and the folders above and below it",
			"the daemon cannot read %s, so it denies paths there", self.Dir))
	}
	report.Add("token", checkToken(self, now))
	report.Add("set-up", checkUsers(self))
	return report
}

func checkToken(self *remote.Self, now time.Time) Finding {
	const soon = 3 * 24 * time.Hour
	until := check.Time(self.ExpiresAt)
	switch {
	case self.Role == policy.RoleBlocked:
		return Problem("the owner lists it under senders and runs `chit policy seal`",
			"the policy does not admit the sender %q", self.Sender)
	case time.UnixMilli(self.ExpiresAt).Sub(now) < soon:
		return Warning("the owner makes a new one with `chit daemon token`",
			"for the sender %q (%s), but only until %s", self.Sender, self.Role, until)
	default:
		return OK("for the sender %q (%s), until %s", self.Sender, self.Role, until)
	}
}

// checkUsers tries the daemon's home, since differing users prove nothing if one is root.
func checkUsers(self *remote.Self) Finding {
	if self.Remote {
		return OK("a daemon for other machines: it cannot see this disk, so path guards deny and no command is lowered")
	}
	_, err := os.Stat(homedir.Dir(self.Home).Path(homedir.PolicyFile))
	if err == nil || self.UID == os.Geteuid() && self.UID >= 0 {
		return Warning("run the daemon and the agent as different users, neither of them root, and keep the home at mode 700",
			"%s, since it can reach %s", oneUser, self.Home)
	}
	return OK("two OS users: the keys and the log are behind a daemon of another user, and this one cannot open %s", self.Home)
}
