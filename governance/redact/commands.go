package redact

import "bytes"

// A program is one on the current line that takes a password with no telling name before it.
type program uint8

const (
	noProgram program = iota
	httpClient
	mysql
	takesP
	redisClient
	sqlServer
	ldapClient
	secretSetter // gh secret set
	sqlStatement
	signIn // a function's call, which takes one as a later argument
)

// passwordFlags are those whose next argument is a password.
var passwordFlags = [signIn + 1]string{takesP: "-p", redisClient: "-a", sqlServer: "-P", ldapClient: "-w"}

// cue notes a word that changes the meaning of what follows it.
func (s *scanner) cue(word []byte, end int) {
	switch string(word) {
	case "curl":
		s.program = httpClient
	case "mysql", "mysqldump", "mysqladmin", "mariadb":
		s.program = mysql
	case "sshpass", "mongo", "mongosh", "mongodump", "mongorestore":
		s.program = takesP
	case "login":
		if oneOf(wordBefore(s.text, end-len(word)), "docker", "podman", "registry", "az", "oc", "cf") {
			s.program = takesP
		}
	case "ssh", "scp", "rsync": // their -p is a port
		s.program = noProgram
	case "redis", "valkey":
		s.program = redisClient
	case "sqlcmd", "bcp":
		s.program = sqlServer
	case "ldapsearch", "ldapadd", "ldapmodify", "ldapwhoami":
		s.program = ldapClient
	case "auth":
		if hasPrefix(s.text[end:], "=(") { // in Python's requests
			s.program = signIn
		}
	case "CREATE", "create", "ALTER", "alter", "GRANT", "grant":
		s.program = sqlStatement
	case "machine":
		host := clip(s.text, min(end+1, len(s.text)), window)
		host = host[:skipUntil(host, 0, space)]
		if at(s.text, end) == ' ' && (has(bytes.TrimRight(host, "."), dot) || equalFold(host, "localhost")) {
			s.netrc = 4
		}
	case "chpasswd", "passwd", "smbpasswd", "cryptsetup", "kinit":
		s.piped(end)
	case "sudo":
		if hasPrefix(s.text[end:], " -S") {
			s.piped(end)
		}
	case "secret":
		if hasPrefix(s.text[end:], " create") || hasPrefix(s.text[end:], " set") {
			s.piped(end)
		}
		if s.program == noProgram && hasPrefix(s.text[end:], " set") && string(wordBefore(s.text, end-len(word))) == "gh" {
			s.program = secretSetter
		}
	case "stdin":
		if bytes.HasSuffix(s.text[:end], []byte("--password-stdin")) {
			s.piped(end)
		}
	case "variable":
		s.terraformVariable(end)
	case "Lines": // PuTTY's
		if bytes.HasSuffix(s.text[:end], []byte("Private-Lines")) {
			s.keyLines = maxKeyGap
		}
	}
	if at(s.text, end) == '(' && signsIn(word) {
		s.program = signIn
	}
	if s.mode == All && namesCard(word) {
		s.cards = 2
		s.header = s.header || among(at(s.text, end), ",|\t _")
	}
}

// signsIn recognises the common functions that take a user and then a password.
func signsIn(function []byte) bool {
	return oneOf(function, "login", "getconnection", "pdo", "mysqli", "networkcredential") || bytes.HasSuffix(function, []byte("BasicAuth"))
}

// terraformVariable reads the quoted name at i, whose default may follow its description and type.
func (s *scanner) terraformVariable(i int) {
	opening := openingAt(s.text, i+1)
	if at(s.text, i) != ' ' || opening == nil {
		return
	}
	start := i + 1 + len(opening)
	name := s.text[start:skip(near(s.text, start), start, urlSafe)]
	s.pair, s.pairLife = roleOf(name, s.mode), 5
}

// flag looks for --NAME VALUE at i, or a program's short flag for a password.
func (s *scanner) flag(i int) span {
	text := s.text
	if before := at(text, i-1); !is(before, space|quote) && before != '[' {
		return span{}
	}
	end := skip(near(text, i), i, urlSafe)
	flag, spaced := string(text[i:end]), at(text, end) == ' ' && !among(at(text, end+1), "- ")
	switch {
	case s.program == httpClient && (flag == "--user" || flag == "--proxy-user" || len(flag) <= 5 && at(text, end-1) == 'u'):
		return s.userAndPassword(end + 1)
	case s.program == mysql && hasPrefix(text[i:], "-p") && !is(at(text, i+2), space):
		return s.value(role{password, anything}, i+2, false)
	case !spaced:
		return span{}
	case s.program == secretSetter && flag == "--body":
		return s.value(role{secret, typed}, end+1, false)
	case flag == passwordFlags[s.program]:
		if port := skip(near(text, end), end+1, digit); port > end+1 && port-end <= 6 && !is(at(text, port), letter) {
			return span{}
		}
		return s.value(role{password, anything}, end+1, false)
	case hasPrefix(text[i:], "--"), oneOf(text[i:end], "-password", "-secret", "-token"), endsIn(text[i:end], "pass"):
		return s.value(roleOf(text[i:end], s.mode), end, true)
	}
	return span{}
}

// userAndPassword looks for USER:PASSWORD at i, which may be quoted.
func (s *scanner) userAndPassword(i int) span {
	text, r := s.text, role{password, anything}
	if is(at(text, i-1), newline) {
		return span{}
	}
	opening := openingAt(text, i)
	i += len(opening)
	user, value, _ := bytes.Cut(text[i:valueEnd(near(text, i), i, opening, r)], []byte(":"))
	from := i + len(user) + 1
	if !r.fits(value) || inMark(text, from) {
		return span{}
	}
	return span{from, valueEnd(text, i, opening, r), password}
}

// pgpass looks for HOST:PORT:DATABASE:USER:PASSWORD, with its first colon at i.
func (s *scanner) pgpass(i int) span {
	text := s.text
	if next := at(text, i+1); !is(next, digit) && next != '*' {
		return span{}
	}
	var port []byte
	from := i + 1
	for field := range 3 {
		end := skip(near(text, from), from, urlSafe|dot)
		if end == from && at(text, end) == '*' {
			end++
		}
		if end == from || at(text, end) != ':' || field > 0 && is(text[from], digit) {
			return span{}
		}
		if field == 0 {
			port = text[from:end]
		}
		from = end + 1
	}
	end := skipUntil(near(text, from), from, space)
	value := bytes.TrimRight(text[from:end], `",`)
	usual := port[0] == '*' || len(port) >= 4 && (bytes.Contains(port, []byte("543")) || bytes.HasSuffix(port, []byte("432")))
	if !usual && (len(port) < 4 || !only(port, digit) || only(value, hex) || !(role{password, typed}).fits(value)) {
		return span{}
	}
	address := only(bytes.ReplaceAll(text[i:from], []byte(":"), nil), hex) || at(value, 0) == '*' // of IPv6
	if address || placeholder(value) || !endsLine(text, end) || bytes.Count(value, []byte(":")) > bytes.Count(value, []byte(`\:`)) {
		return span{}
	}
	return span{from, from + len(value), password}
}

// afterName looks for a value that follows a telling name with no sign between them. The name ends with word, at end.
func (s *scanner) afterName(word []byte, end int) span {
	text := s.text
	if s.program == sqlStatement && equalFold(word, "by") && mentions(text[max(s.line, end-48):end], "identified") {
		return s.quotedValue(role{password, anything}, end)
	}
	if string(word) == "SecureString" && bytes.HasSuffix(text[:end], []byte("ConvertTo-SecureString")) {
		return s.quotedValue(role{password, anything}, end)
	}
	if !mayEndName(word) || is(at(text, end), joiner) {
		return span{}
	}
	start := nameStart(text, end)
	name, next := text[start:end], skip(near(text, end), end, blank)
	s.header = s.header || among(at(text, next), ",|\"\r\n\v") || at(text, end) == '\t'
	r := roleOf(name, s.mode)
	if equalFold(name, "key") && equalFold(wordBefore(text, start), "api") {
		r = role{apiKey, anything}
	}
	if hasPrefix(name, "set") && at(text, end) == '(' { // setPassword("…")
		return s.quotedValue(roleOf(name[len("set"):], s.mode).atLeast(typed), end+1)
	}
	if hasPrefix(text[end:], ":** ") || hasPrefix(text[end:], "**: ") { // in Markdown's bold
		return s.nearName(r, end+len(":** "))
	}
	if closing := openingAt(text, end); closing != nil {
		start = skipBack(text, start, urlSafe|dot, longestName) // "sasl.password"
		return s.secondArgument(r, start, start-len(closing), end+len(closing))
	}
	if next == end || r.label == "" || among(at(text, next), ":=") {
		return span{}
	}
	leader := wordBefore(text, start)
	switch {
	case hasPrefix(text[next:], "||") || hasPrefix(text[next:], "??"): // a default
		if !has(name, lower) {
			return s.quotedValue(r, next+2)
		}
	case equalFold(name, "password") && is(at(text, next), quote):
		if s.program == sqlStatement || oneOf(leader, "encrypted") || !has(name, lower) && oneOf(leader, "with", "login") {
			return s.quotedValue(r, end)
		}
	case string(name) == "password" && s.netrc > 0, oneOf(name, "requirepass", "masterauth") && len(leader) == 0:
		return s.value(role{password, anything}, next, false)
	case string(leader) == "define", r.needs == scheme && string(leader) == "proxy_set_header":
		return s.quotedValue(r, end)
	case string(leader) == "ENV", oneOf(leader, "setenv", "setx", "set", "-x", "-gx") && has(name, joiner):
		return s.value(r, end, true)
	}
	return s.nearName(r, next)
}

// secondArgument looks for define("NAME", "VALUE") and the like, with the name at start, and in its quotes at text[from:end].
func (s *scanner) secondArgument(r role, start, from, end int) span {
	text := s.text
	if r.label == "" || at(text, end) != ',' || from < 0 || openingAt(text, from) == nil {
		return span{}
	}
	if hasPrefix(text[start:], "--") && endsLine(text, end+1) { // a list with one argument a line
		s.nextBelow = r.atLeast(generated)
	}
	open := skipBack(text, from, blank, 2) - 1
	function := wordBefore(text, open)
	sets := oneOf(function, "define", "setenv", "putenv", "getenv", "env", "setdefault", "setproperty", "setenvironmentvariable")
	switch {
	case at(text, open) == '(' && sets, hasPrefix(text[start:], "--"):
		return s.quotedValue(r, end+1)
	case at(text, open) == '(' && oneOf(function, "get", "set", "put", "add", "setheader", "header", "option"):
		return s.quotedValue(r.atLeast(typed), end+1)
	}
	return s.quotedValue(r.atLeast(opaque), end+1)
}

// nearName looks at i, just after a name, for a value that no word or identifier resembles: in a sentence or a listing.
func (s *scanner) nearName(r role, i int) span {
	text := s.text
	link := skip(near(text, i), i, letter)
	if oneOf(text[i:link], "is", "value") || at(text, i) == '|' {
		if among(at(text, link), ":|") {
			link++
		}
		i = skip(near(text, i), link, blank)
	}
	i += len(openingAt(text, i))
	end := unquotedEnd(near(text, i), i)
	value := text[i:end]
	whole := endsLine(text, end) || openingAt(text, end) != nil || at(text, skip(near(text, end), end, blank)) == '|'
	listed := whole && r.atLeast(typed).fits(value) && (dense(value) || r.looksChosen(value)) && !isCode(value, true)
	switch {
	case r.label == "" || r.needs > generated:
	case listed && len(value) >= 10 && has(value, upper) && has(value, lower):
		return span{i, unquotedEnd(text, i), r.label}
	case isOpaque(value):
		return span{i, skip(text, i, urlSafe|base64ed), r.label}
	}
	return span{}
}

// unquotedEnd finds the next space or quote, which may have a backslash.
func unquotedEnd(text []byte, i int) int {
	for !is(at(text, i), space) && openingAt(text, i) == nil {
		i++
	}
	return i
}

// quotedValue is value for a place where only a literal can be a secret.
func (s *scanner) quotedValue(r role, from int) span {
	if openingAt(s.text, skip(near(s.text, from), from, blank)) == nil {
		return span{}
	}
	return s.value(r, from, true)
}
