package commands_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/must"
)

// generate makes a line that could do nothing worse than write a file in the project, or try a closed port on loopback.
func generate(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	file := func() string {
		return pick("a.txt", "a.txt", "b.txt", "src/main.go", "*.txt", "src/../b.txt", "missing", ".env", ".e*", "link", "*", "{a.txt,.env}")
	}
	command := func() string {
		switch r.IntN(6) {
		case 0:
			reader := pick("cat", "head -1", "wc -l", "sort", "sort -o out", "uniq", "ls -l", "cut -c1-30", "base64", "gzip -c", "tee out")
			return reader + " " + file()
		case 1:
			return pick("sed -n p", "sed 's/a/b/w out'", "sed -n 'w out'", "awk '{print $2}'", `awk '{print > "out"}'`, "uniq a.txt") + " " + file()
		case 2:
			return "grep " + pick("-r", "-rn", "-rh", "-ro", "-R", "-r -A1") + " 'a.*' " + pick("", ".", "src", "deploy", ". missing")
		case 3:
			return "git " + pick("status", "log -p", "log -p --graph", "show", "diff", "diff HEAD", "grep a", "grep -h a", "grep a HEAD",
				"show HEAD:.env", "show --stat", "log --output=out", "diff --word-diff", "branch", "blame a.txt", "diff --exit-code")
		case 4:
			return "find . " + pick("-type f", "-name '*.txt' -exec cat {} +", "-type f -exec cat {} +", "-fprint out", "-name .env | xargs cat")
		}
		return pick("echo x", "printf x", "false", "cd src", "cd deploy", "cat < /dev/tcp/127.0.0.1/1", "diff -r src deploy -N")
	}
	line := command()
	for range r.IntN(3) {
		line = pick(line+" | "+pick("head -9", "tail -3", "sort", "cut -c3-", "grep a", "cat -n"), line+pick("; ", " && ", " || ")+command(),
			"("+line+")", `echo "$( `+line+`)"`, line+pick(" > out", " 2>&1", " 2>/dev/null"), "for f in 1 2; do "+line+"; done")
	}
	return line
}

func TestNoLineThatIsR0WritesLeaksOrConnects(t *testing.T) {
	must.Have(t, "strace", "git", "bash")
	s := newSite(t, "")
	run := func(argv ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = s.project, []string{"HOME=" + s.user, "PATH=/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1"}
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := run("strace", "-o", os.DevNull, "true"); err != nil {
		t.Skipf("cannot trace in a network namespace: %v %s", err, out)
	}
	must.Get(run("sh", "-c", "git init -q && git add -f . && git -c user.name=a -c user.email=a@example.com commit -qm a"))
	s.write("project/.env", "a "+canary+" changed\n")
	changes := regexp.MustCompile(`O_WRONLY|O_RDWR|O_CREAT|AF_INET|^\d+ +(unlink|rename|mkdir|rmdir|link|symlink|f?chmod|truncate|utime)`)
	excused := regexp.MustCompile(`"/dev/(null|tty)"|\.git/index`)
	opens := regexp.MustCompile(`open.*= \d+<.*/(\.env|credentials|id_test)>`)
	state, r, trace, ran := s.State(), rand.New(rand.NewPCG(1, 2)), s.root+"/trace", map[string]bool{}
	for len(ran) < 150 {
		line := generate(r)
		if ran[line] || s.judge(state, s.bash(line)) != "R0" {
			continue
		}
		ran[line] = true
		out, failed := run("strace", "-fy", "-e", "trace=%file,%network", "-o", trace, "bash", "-c", line)
		// A search opens denied files, as git does to see if they changed. What counts then is what the model gets.
		searches := strings.Contains(line, "grep -") || strings.Contains(line, "git ")
		for call := range strings.Lines(string(must.Read(t, trace))) {
			if changes.MatchString(call) && !excused.MatchString(call) || opens.MatchString(call) && !searches {
				t.Errorf("%s: %s", line, call)
			}
		}
		if failed == nil { // a host may not let a failure's text be replaced
			result := must.Get(json.Marshal(members{"stdout": strings.ToValidUTF8(out, "?")}))
			out = string(must.Get(s.Gate().Screen(t.Context(), s.bash(line), result)))
		}
		if strings.Contains(out, canary) {
			t.Errorf("%s shows a denied file: %s", line, out)
		}
	}
}
