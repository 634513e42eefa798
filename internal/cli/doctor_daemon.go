package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/daemon"
	"github.com/chit/chit/internal/homedir"
)

const oneUser = "one OS user: an agent that runs as this user can read its own key and rewrite the log"

// checkSetUp is for a command that opens the home itself.
func checkSetUp(*cobra.Command, homedir.Dir) []finding {
	return []finding{healthy(oneUser + "; to check a daemon's set-up, run this with --daemon as the agent's user")}
}

// examineDaemon is the whole examination under --daemon, where there may be no home.
func (g *globals) examineDaemon(cmd *cobra.Command) (findings []finding) {
	add := func(check string, f finding) {
		f.Check = check
		findings = append(findings, f)
	}
	self, err := g.askSelf(cmd)
	if err != nil {
		add("daemon", problem("check --daemon and --token-file, and run `chit daemon --check` as the daemon's user", "%v", err))
		return findings
	}
	add("daemon", healthy("%s decides under policy %d of log %s", g.daemon, self.Policy, self.Log))
	if socket, err := daemon.NewSocket(g.daemon, ""); err == nil && socket.Exposure() != "" {
		add("socket", warning("start the daemon with another --listen", "%s", socket.Exposure()))
	}
	if own, _ := os.UserHomeDir(); self.Tilde != "" && self.Tilde != own {
		add("paths", warning("set HOME to this user's folder for the daemon, or write those paths in full",
			"to the daemon the policy's ~ is %s, so rules that use it do not cover this user's files", self.Tilde))
	}
	add("token", judgeToken(self))
	add("set-up", judgeSetUp(self))
	return findings
}

func (g *globals) askSelf(cmd *cobra.Command) (*remote.Self, error) {
	client, err := g.daemonClient()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Self(cmd.Context())
}

func judgeToken(self *remote.Self) finding {
	const soon = 3 * 24 * time.Hour
	switch until := check.Time(self.ExpiresAt); {
	case self.Role == policy.RoleBlocked:
		return problem("the owner lists it under senders and runs `chit policy seal`", "the policy does not admit the sender %q", self.Sender)
	case time.Until(time.UnixMilli(self.ExpiresAt)) < soon:
		return warning("the owner makes a new one with `chit daemon token`", "for the sender %q (%s), but only until %s", self.Sender, self.Role, until)
	default:
		return healthy("for the sender %q (%s), until %s", self.Sender, self.Role, until)
	}
}

// judgeSetUp tries the daemon's home, since differing users prove nothing if one is root.
func judgeSetUp(self *remote.Self) finding {
	_, err := os.Stat(homedir.Dir(self.Home).Path(homedir.PolicyFile))
	if err == nil || self.UID == os.Geteuid() && self.UID >= 0 {
		return warning("run the daemon and the agent as different users, neither of them root, and keep the home at mode 700", "%s, since it can reach %s", oneUser, self.Home)
	}
	return healthy("two OS users: the keys and the log are behind a daemon of another user, and this one cannot open %s", self.Home)
}
