package userdata

import (
	"regexp"
	"strings"
	"unicode"
)

const markerExample = "## template: karpenter"

var (
	markerLine   = regexp.MustCompile(`(?i)^##[\s\pZ]*template[\s\pZ]*:[\s\pZ]*karpenter([^\w-].*)?$`)
	markerOption = regexp.MustCompile(`(?i)^(?:(gzip)|delims ?= ?([^ ,]{1,8}) ?, ?([^ ,]{1,8}))(?: |$)`)
)

// marker is the line that opts a userData in, and the options on it.
type marker struct {
	line        int
	left, right string
	gzip        bool
}

// IsTemplate reports whether userData starts with the marker. Anything else must reach the node untouched.
func IsTemplate(userData string) bool {
	_, first, _ := cutFirstLine(userData)
	return markerLine.MatchString(first)
}

// cutFirstLine finds the first line that is not blank, and what follows it. A BOM or a zero-width space is blank.
func cutFirstLine(text string) (number int, line, rest string) {
	trimmed := strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	line, rest, _ = strings.Cut(trimmed, "\n")
	return 1 + strings.Count(text[:len(text)-len(trimmed)], "\n"), line, rest
}

func parseMarker(userData string) (m marker, body string, err *Error) {
	number, line, body := cutFirstLine(userData)
	match := markerLine.FindStringSubmatch(line)
	if match == nil {
		return marker{}, "", invalid("the first line must be %q", markerExample).at(number)
	}
	m.line = number
	for options := strings.Join(strings.Fields(match[1]), " "); options != ""; {
		option := markerOption.FindStringSubmatch(options)
		switch {
		case option == nil:
			return marker{}, "", invalid("cannot read the option %.40q; the options are gzip and delims, as in %q",
				options, markerExample+" delims=<%,%> gzip").at(number)
		case option[1] != "":
			m.gzip = true
		case m.left != "":
			return marker{}, "", invalid("delims is given twice; keep one").at(number)
		default:
			m.left, m.right = unquoteDelimiters(option[2], option[3])
		}
		options = options[len(option[0]):]
	}
	return m, body, nil
}

// unquoteDelimiters reads delims="<%,%>" and delims="<%","%>" as their writers mean them.
func unquoteDelimiters(left, right string) (string, string) {
	bareLeft, bareRight := strings.Trim(left, `"'`), strings.Trim(right, `"'`)
	if bareLeft == "" || bareRight == "" {
		return left, right
	}
	return bareLeft, bareRight
}
