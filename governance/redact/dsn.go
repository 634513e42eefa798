package redact

import "bytes"

// dsn looks for the password that ends at the sign at i, in a database's address that is no URL.
func (s *scanner) dsn(i int) span {
	text := s.text
	start := i
	for start > max(0, i-window/2) && !is(text[start-1], space|quote) {
		start--
	}
	login, address := text[start:i], clip(text, i+1, window/2)
	value := mysqlPassword(login, address)
	if bytes.Contains(login, []byte("jdbc:oracle:")) || string(wordBefore(text, start)) == "sqlplus" {
		value = oraclePassword(login)
	}
	from := i - len(value)
	if inMark(text, from) || !(role{password, anything}).fits(value) {
		return span{}
	}
	return span{from, i, password}
}

// oraclePassword reads USER/PASSWORD.
func oraclePassword(login []byte) []byte {
	slash := bytes.LastIndexByte(login, '/')
	if slash < 0 || bytes.Contains(login, []byte("@")) {
		return nil
	}
	return login[slash+1:]
}

// mysqlPassword reads the two sides of USER:PASSWORD@NETWORK(HOST)/NAME, as Go's driver takes it. Network and host may be left out.
func mysqlPassword(login, address []byte) []byte {
	network := address[:skip(address, 0, alnum)]
	rest := address[len(network):]
	// What comes before the user, such as grep's file and line, has colons too.
	colon := bytes.LastIndexByte(login, ':')
	if colon < 0 || !among(at(rest, 0), "(/") {
		return nil
	}
	value := login[colon+1:]
	if oneOf(network, "tcp", "tcp4", "tcp6", "unix") {
		return value
	}
	// With no network, little tells it from a pattern or a template.
	user := login[skipBack(login, colon, urlSafe, longestName):colon]
	namesDatabase := rest[0] == '/' || bytes.Contains(rest[:skipUntil(rest, 0, space)], []byte(")/"))
	pattern := bytes.ContainsAny(value, `/\([{`) && !dense(value)
	if len(network) > 0 || !has(user, letter) || !namesDatabase || pattern {
		return nil
	}
	return value
}
