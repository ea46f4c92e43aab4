package plugin

import (
	"strconv"
	"strings"
	"unicode"
)

// printable makes text from the cluster safe on one line of a terminal. Line breaks and tabs become spaces,
// and anything else that is not a visible character, such as an escape or a direction override, is spelled out.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t':
			safe.WriteByte(' ')
		case unicode.IsGraphic(r):
			safe.WriteRune(r)
		default:
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return safe.String()
}
