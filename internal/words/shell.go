package words

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// Shell makes text one word of a command that a person may paste.
func Shell(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
