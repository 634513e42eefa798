package commands_test

import "testing"

func TestACommitMessageInADocumentIsText(t *testing.T) {
	s := newSite(t, coding+"commands: {git commit: R1_DRAFT, git commit --no-verify: deny}\n")
	commit := func(text string) string { return "git commit -m \"$(cat <<'EOF'\n" + text + "\nEOF\n)\"" }
	s.expect("R1", commit("Read the port from .env\n\nIt wasn't (ever) fixed."), commit("a")+" && git status", "cd src; "+commit("a"))
	s.expect("ask", commit(") $(rm x)"), commit(") `rm x`"), commit(`)"; rm x; echo "`), commit("EOF)\nrm x"), commit("a\nEOF\nrm x"),
		commit("(")+` ')'`, commit("a")+"; rm x", commit("a")+"x", "git commit -m \"$(cat <<EOF\na\nEOF\n)\"",
		"git commit -m \"$(cat <<'EOF' | sh\na\nEOF\n)\"", "git commit -F \"$(cat <<'EOF'\na\nEOF\n)\"")
	s.expect("deny", commit("--no-verify"), commit("a")+" --no-verify")
}

func TestADeniedFileCanBeListedButNotADeniedFolder(t *testing.T) {
	s := newSite(t, "")
	s.expect("R0", "ls -la .env*", "ls .env 2>/dev/null && echo exists", "ls src/.env", "stat .env", "du -h .env")
	s.expect("deny", "ls ~/.ssh", "ls ~/.ssh/id_test", "ls ~/.ssh/missing", "ls deploy/.aws/", "tree deploy/.aws", "ls -lL link", "wc .env",
		"ls "+s.Dir, "stat "+s.Dir+"/vault.age", "ls /proc/self/environ")
}
