package canon

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxInt is the largest integer that every JSON reader holds exactly.
const MaxInt = 1<<53 - 1

func isDigit(c byte) bool { return c-'0' <= 9 }

func (p *Parser) digits(i int) int {
	if !isDigit(p.at(i)) {
		return p.unexpected(i, "a digit")
	}
	for i++; isDigit(p.at(i)); {
		i++
	}
	return i
}

func (p *Parser) number(start int) int {
	i := start
	if p.at(i) == '-' {
		i++
	}
	if p.at(i) == '0' {
		i++
	} else {
		i = p.digits(i)
	}
	if i < 0 {
		return -1
	}
	whole := i
	if p.at(i) == '.' {
		i = p.digits(i + 1)
		if i < 0 {
			return -1
		}
	}
	if p.at(i)|0x20 == 'e' {
		i++
		if p.at(i) == '+' || p.at(i) == '-' {
			i++
		}
		i = p.digits(i)
		if i < 0 {
			return -1
		}
	}
	literal := p.src[start:i]
	if i == whole && len(literal) <= 15 && string(literal) != "-0" {
		return i
	}
	f, err := strconv.ParseFloat(string(literal), 64)
	if err != nil {
		return p.fail(start, errors.New("a number is too large"))
	}
	p.drop(start, i)
	mark := len(p.out)
	p.out = appendNumber(p.out, f)
	switch {
	case p.Numbers == Refuse && i == whole && !exact(literal, p.out[mark:]):
		return p.fail(start, fmt.Errorf("%w (write %.40s as a string)", ErrInexact, literal))
	case p.Numbers == Keep && !exact(literal, p.out[mark:]):
		p.out = append(p.out[:mark], literal...)
	case p.Numbers == Round && i == whole && !exact(literal, p.out[mark:]):
		p.Rounded = literal
	}
	return i
}

// appendNumber appends f as ECMAScript prints it.
func appendNumber(dst []byte, f float64) []byte {
	if f == 0 {
		return append(dst, '0')
	}
	return jsontext.AppendFloat(dst, f, 64)
}

// exact reports whether rounding kept a number's value. The two are within a
// rounding step of each other, so equal significant digits settle it.
func exact(literal, rounded []byte) bool {
	significant := func(s []byte) []byte {
		if e := bytes.IndexAny(s, "eE"); e >= 0 {
			s = s[:e]
		}
		return bytes.Trim(bytes.Replace(s, []byte("."), nil, 1), "-0")
	}
	return bytes.Equal(significant(literal), significant(rounded))
}
