// Package drift decides which nodes a request covers, and what a DriftPolicy does about drifted nodes.
package drift

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

const (
	maxQuotedRunes = 64
	// Only the start of a value can make it look like a date.
	maxDateBytes = 64
	monthName    = `(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)`
)

var (
	refusals = []string{"", "false", "no", "off", "0"}
	// Whoever writes one of these has a moment in mind. Taken as text, it would replace nodes at once.
	startsLikeDate = regexp.MustCompile(`(?i)^(?:` + strings.Join([]string{
		`\d{4}[-/.]\d\d?[-/.]\d`,
		`\d\d?[-/.]\d\d?[-/.]\d{4}`,
		`\d\d?[-/]\d\d?[-/]\d\d\b`,
		`(?:\d{8}|\d{12,14})(?:$|[^0-9a-z]|t\d|z$)`,
		`\d{10}(?:[.,]\d+)?$`,
		`\d\d?:\d\d\b`,
		`(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(?:` + monthName + `\.? +\d\d?(?:st|nd|rd|th)?\b|\d\d?(?:st|nd|rd|th)?[ -]+` + monthName + `\b)`,
	}, "|") + `)`)
)

// Value is the meaning of one karpenter.sh/drift-requested annotation. The zero value requests nothing.
type Value struct {
	// Text is the value without the spaces and quotes around it.
	Text string
	// At is the time that the value names, or zero for any other text.
	At time.Time
}

// ParseValue reads an annotation's value. A value that is ambiguous requests nothing, and the error says how to write it.
func ParseValue(raw string) (Value, error) {
	text := trim(raw)
	if slices.ContainsFunc(refusals, func(refusal string) bool { return strings.EqualFold(text, refusal) }) {
		return Value{}, nil
	}
	if at, err := apis.ParseTime(text); err == nil {
		// The year 1 is Go's zero time, which a template prints for a time that was never set.
		if at.IsZero() {
			return Value{}, nil
		}
		return Value{Text: text, At: at}, nil
	}
	if startsLikeDate.MatchString(strings.Map(plain, text[:min(len(text), maxDateBytes)])) {
		return Value{}, fmt.Errorf("%s starts like a date but is not a valid time with a zone; "+
			`write it like 2026-12-31T02:00:00Z, or put a word such as "now" before it to replace nodes at once`, quote(text))
	}
	return Value{Text: text}, nil
}

// Requested reports whether the value asks for anything.
func (v Value) Requested() bool { return v.Text != "" }

// String quotes the value, short enough for an event.
func (v Value) String() string { return quote(v.Text) }

// trim also removes the quotes that a template or a Windows shell leaves inside a value, and the invisible marks that come with pasted text.
func trim(raw string) string {
	return strings.TrimFunc(raw, func(r rune) bool {
		return r == '`' || unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Quotation_Mark)
	})
}

// plain undoes what a word processor or a chat client does to a date, so that it is not taken for text.
func plain(r rune) rune {
	switch {
	case unicode.Is(unicode.Dash, r):
		return '-'
	case unicode.IsSpace(r):
		return ' '
	case unicode.Is(unicode.Cf, r):
		return -1
	default:
		return r
	}
}

func quote(text string) string {
	short := fmt.Sprintf("%.*s", maxQuotedRunes, text)
	if len(short) < len(text) {
		short += "..."
	}
	return strconv.Quote(short)
}
