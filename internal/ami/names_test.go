package ami

import (
	"regexp"
	"strings"
	"testing"
	"unicode"

	. "github.com/onsi/gomega"
)

// FuzzPattern holds the matcher to a regular expression. The names of images are ASCII.
func FuzzPattern(f *testing.F) {
	f.Add("amazon-*-v2026120?", "amazon-eks-node-v20261201")
	f.Add("*[a]/*b*", "*[a]/bb")
	f.Fuzz(func(t *testing.T, glob, name string) {
		if len(glob) > 256 || strings.ContainsFunc(glob+name, func(r rune) bool { return r > unicode.MaxASCII }) {
			return
		}
		expression := regexp.MustCompile("(?s)^" + strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob)) + "$")
		NewWithT(t).Expect(wildcardMatch(glob, name)).To(Equal(expression.MatchString(name)))
	})
}
