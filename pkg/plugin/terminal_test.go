package plugin

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`pod "a/b" größer 日本`: `pod "a/b" größer 日本`,
		"\x1b[2Jcleared":      `\x1b[2Jcleared`,
		"over\rwritten":       `over\rwritten`,
		"two\nlines\tcells":   "two lines cells",
		"\u009b31m":           `\u009b31m`,
		"\x9b31m":             "\uFFFD31m",
		"flip\u202eped":       `flip\u202eped`,
	} {
		NewWithT(t).Expect(printable(text)).To(Equal(want))
	}
}
