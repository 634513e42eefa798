package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A flow is what becomes of a command's output. A search or a patch may show a
// denied file, and can be filtered only if its files' names reach the filter.
type flow struct {
	keeps  labels
	status status
	piped  bool // its input is another command's output
	feeds  bool // its output is another command's input
	quiet  bool // its errors go to /dev/null
	nested bool // it is inside a substitution
	// gitFollows means that status holds only if a later git status or git log succeeds.
	gitFollows bool
}

// labels says which ways of naming files survive.
type labels uint8

const (
	noLabels   labels = iota
	lineLabels        // a name at the start of each line
	allLabels         // and a heading over many lines
)

// overlaps reports whether another command may print, or complain, in the middle of this one's lines.
func (j *judge) overlaps() bool { return j.piped || j.lingers }

// status says what could make the line fail, since a host may not let a failure's text be replaced.
type status uint8

const (
	otherStatus status = iota // a later command
	ownStatus                 // only this one
	noStatus                  // nothing
)

// before gives the status of a command that another follows.
func (s status) before() status {
	if s == noStatus {
		return noStatus
	}
	return otherStatus
}

// endsWell recognises an echo or a true that cannot fail, and notes a git that is nearly as sure.
func (j *judge) endsWell(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || s.Negated || len(s.Redirs) > 0 || len(call.Args) == 0 || slices.ContainsFunc(call.Args, expands) {
		return false
	}
	name, sureGit := call.Args[0].Lit(), isSureGit(call.Args)
	j.gitFollows = j.gitFollows || sureGit
	return name == "echo" || name == "true" || sureGit
}

func (j *judge) list(stmts []*syntax.Stmt) {
	outer := j.status
	if j.feeds { // any error of the list, even the shell's own, could land within a line that the reader is printing
		j.keeps = noLabels
	}
	endsWell := outer == ownStatus && len(stmts) > 1 && j.endsWell(stmts[len(stmts)-1])
	for i, s := range stmts {
		switch {
		case i == len(stmts)-1:
			j.status = outer
		case endsWell:
			j.status = noStatus
		default:
			j.status = outer.before()
		}
		moves := j.moves
		j.stmt(s)
		j.widen(moves)
	}
}

// widen allows that any cd since a count of moves may have failed, or been undone.
func (j *judge) widen(moves int) {
	if j.moves != moves {
		j.dirs = j.visited
	}
}

func (j *judge) stmt(s *syntax.Stmt) {
	if s == nil || !j.spend(1) {
		return
	}
	outer, moves := j.flow, j.moves
	if s.Negated {
		j.status = j.status.before()
	}
	if s.Background || s.Coprocess || s.Disown {
		j.keeps, j.piped = noLabels, false // its input may be /dev/null
		j.lingers = true
	}
	splits := j.splitsAtRedirect(s)
	for _, r := range s.Redirs {
		j.redirect(r)
	}
	switch cmd := s.Cmd.(type) {
	case nil:
		j.Unclear = true // zsh runs a pager for a bare redirection
	case *syntax.CallExpr:
		j.call(cmd)
	case *syntax.BinaryCmd:
		j.binary(cmd)
	default:
		j.depth++
		j.compound(cmd)
		j.depth--
		j.passes = noLabels
		j.widen(moves)
	}
	if j.keeps == noLabels {
		j.passes = noLabels
	}
	if s.Negated || s.Background || splits {
		j.widen(moves)
	}
	j.flow = outer
}

func (j *judge) binary(cmd *syntax.BinaryCmd) {
	if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
		j.pipe(cmd)
		return
	}
	outer, moves := j.status, j.moves
	endsWell := outer == ownStatus && j.endsWell(cmd.Y)
	switch {
	case !endsWell:
		j.status = outer.before()
	case cmd.Op == syntax.OrStmt:
		j.status = noStatus
	}
	j.stmt(cmd.X)
	if cmd.Op == syntax.OrStmt {
		j.widen(moves)
	}
	j.status = outer
	j.stmt(cmd.Y)
	if cmd.Op == syntax.OrStmt {
		j.widen(moves)
	}
	j.passes = noLabels
}

// pipe judges the reader first, since it settles what is left of the writer's output.
func (j *judge) pipe(cmd *syntax.BinaryCmd) {
	outer, dirs, moves, ragged := j.flow, j.dirs, j.moves, j.ragged
	j.piped = true
	j.stmt(cmd.Y)
	passes, endsRagged := j.passes, j.ragged
	if passes != noLabels {
		j.printed-- // it prints only what it is given
	}
	j.flow, j.dirs, j.ragged = outer, dirs, ragged
	j.keeps, j.feeds = min(j.keeps, passes), true
	if j.status == ownStatus {
		j.status = noStatus
	}
	j.stmt(cmd.X)
	j.passes, j.ragged = min(j.passes, passes), j.ragged || endsRagged
	j.widen(moves)
}

func (j *judge) compound(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case *syntax.Block:
		j.list(cmd.Stmts)
	case *syntax.Subshell:
		j.list(cmd.Stmts)
	case *syntax.TimeClause:
		j.stmt(cmd.Stmt)
	case *syntax.IfClause:
		j.status = j.status.before()
		for ; cmd != nil; cmd = cmd.Else {
			j.list(cmd.Cond)
			j.list(cmd.Then)
		}
	case *syntax.WhileClause:
		j.loop(slices.Concat(cmd.Cond, cmd.Do))
	case *syntax.ForClause:
		j.forLoop(cmd)
	case *syntax.TestClause:
		j.Untold = j.Untold || cmd.Left.Line() != cmd.Right.Line() // to sh each line is a command
		j.test(cmd.X)
	case *syntax.ArithmCmd: // which to sh is a command in two subshells
		_, isWord := cmd.X.(*syntax.Word)
		j.Untold = j.Untold || isWord
		j.unclear(cmd)
	default:
		j.unclear(cmd)
	}
}

// unclear finds the commands inside what is not understood, since a denial must still see them.
func (j *judge) unclear(node syntax.Node) {
	j.Unclear = true
	j.depth++
	syntax.Walk(node, func(inner syntax.Node) bool {
		s, isStmt := inner.(*syntax.Stmt)
		if isStmt {
			j.stmt(s)
		}
		return !isStmt && j.spend(1)
	})
	j.depth--
}

func (j *judge) loop(body []*syntax.Stmt) {
	moves := j.moves
	j.status, j.keeps = j.status.before(), noLabels
	j.list(body)
	j.Unclear = j.Unclear || j.moves != moves // each turn would start somewhere else
}

// forLoop judges the body once for each item.
func (j *judge) forLoop(cmd *syntax.ForClause) {
	over, ok := cmd.Loop.(*syntax.WordIter)
	if !ok || cmd.Select || !over.InPos.IsValid() || len(j.dirs) > 1 || !isLoopName(over.Name.Value) {
		j.unclear(cmd)
		return
	}
	name, outer := over.Name.Value, j.vars
	_, shadows := outer[name] // the outer loop would go on with the inner one's last item
	items := j.words(slices.Concat(readings(over.Items)...), j.dirs[0])
	if shadows || len(items) == 0 || slices.ContainsFunc(items, word.unknown) {
		j.Unclear = true
		j.loop(cmd.Do)
		return
	}
	j.vars = map[string]string{}
	maps.Copy(j.vars, outer)
	for _, item := range items {
		j.vars[name] = item.text
		j.loop(cmd.Do)
	}
	j.vars = outer
}

// isLoopName refuses the names that mean something to a shell or a program, such as PATH, zsh's path and http_proxy.
func isLoopName(name string) bool {
	return len(name) == 1 || name == strings.ToLower(name) && !strings.HasSuffix(name, "path") && !strings.Contains(name, "_")
}

// test admits the parts of [[ ]] that evaluate no arithmetic, in which a string can run a command.
func (j *judge) test(expr syntax.TestExpr) {
	if !j.spend(1) {
		return
	}
	switch expr := expr.(type) {
	case *syntax.Word:
		j.words([]*syntax.Word{expr}, j.dirs[0])
	case *syntax.ParenTest:
		j.test(expr.X)
	case *syntax.UnaryTest:
		j.Unclear = j.Unclear || !slices.Contains([]string{"!", "-e", "-f", "-d", "-s", "-r", "-w", "-x", "-L", "-n", "-z"}, expr.Op.String())
		j.test(expr.X)
	case *syntax.BinaryTest:
		j.Unclear = j.Unclear || !slices.Contains([]string{"&&", "||", "=", "==", "!="}, expr.Op.String())
		joins := expr.Op == syntax.AndTest || expr.Op == syntax.OrTest // to sh, two commands
		j.Untold = j.Untold || joins && !startsWithOperator(expr.Y)
		j.test(expr.X)
		j.test(expr.Y)
	default:
		j.unclear(expr)
	}
}

func (j *judge) redirect(r *syntax.Redirect) {
	if r.N != nil && (len(r.N.Value) > 1 || r.N.Value > "2") { // {name}> sets a variable
		j.Unclear = true
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		j.Unclear = j.Unclear || j.nested // old shells end a substitution inside the document
		if r.Hdoc != nil {
			j.join(r.Hdoc.Parts, true, j.dirs[0])
		}
		return
	case syntax.WordHdoc:
		j.join(r.Word.Parts, true, j.dirs[0])
		return
	}
	ofErrors := r.N != nil && r.N.Value == "2"
	for _, dir := range j.dirs {
		targets := j.words([]*syntax.Word{r.Word}, dir)
		j.Unclear = j.Unclear || len(targets) != 1
		for _, target := range targets {
			j.redirectTo(target, r.Op, dir)
			j.quiet = ofErrors && target.text == "/dev/null"
			if !ofErrors || target.text != "1" && target.text != "/dev/null" {
				j.keeps, j.piped = noLabels, false
			}
		}
	}
}

func (j *judge) redirectTo(target word, op syntax.RedirOperator, dir string) {
	duplicates := op == syntax.DplIn || op == syntax.DplOut
	switch {
	case target.unknown() || target.text == "":
		j.Unclear = true
	case duplicates && slices.Contains([]string{"0", "1", "2", "-"}, target.text), isStream(target.text):
	case isDevice(target.text), duplicates && strings.Trim(target.text, "0123456789-") == "":
		j.Unclear = true
	case op == syntax.RdrIn:
		j.touch(target.text, dir, Read)
	default:
		j.Unclear = j.Unclear || target.text[0] == '!' // zsh reads >! as an operator
		j.touch(target.text, dir, Write)
	}
}

func isStream(path string) bool {
	return path == "/dev/null" || path == "/dev/stdin" || path == "/dev/stdout" || path == "/dev/stderr"
}

// isDevice covers the names by which bash and gawk open sockets.
func isDevice(path string) bool {
	return strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/inet")
}
