package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const (
	maxExpressionLength = 256
	// The calendar repeats within 40 years, so whatever can fire does so by then: "0 0 * FEB MON#5" needs them all.
	searchYears = 41

	fieldHelp = `write five fields, minute hour day-of-month month day-of-week, like "0 2 * * SAT"`
)

var (
	parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |
		cron.DowNth | cron.DowLast | cron.DomL | cron.DowOrDom).WithMaxSearchYears(searchYears)

	descriptors = []string{"@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"}

	dashes          = strings.NewReplacer("–", "-", "—", "-", "‑", "-")
	spacedSeparator = regexp.MustCompile(` ?([,-]) ?`)
	longName        = regexp.MustCompile(`[a-z]{4,}`)
)

func parseExpression(expression string) (*cron.SpecSchedule, error) {
	if len(expression) > maxExpressionLength {
		return nil, fmt.Errorf("a schedule has at most %d characters; %s", maxExpressionLength, fieldHelp)
	}
	text := normalize(expression)
	if err := checkDialect(text); err != nil {
		return nil, fmt.Errorf("schedule %q %w", expression, err)
	}
	parsed, err := parser.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("schedule %q is not valid, %w; %s", expression, err, fieldHelp)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("schedule %q names no time of day; %s", expression, fieldHelp)
	}
	if err := checkRanges(strings.Fields(text)); err != nil {
		return nil, fmt.Errorf("schedule %q %w; %s", expression, err, fieldHelp)
	}
	if namesBothDays(strings.Fields(text)) {
		return nil, fmt.Errorf("schedule %q has both a day of the month and a weekday, which cron reads as either, not both; "+
			`put * for one of them, or for the first Saturday of the month write "0 2 * * SAT#1"`, expression)
	}
	spec.Location = time.UTC
	return spec, nil
}

// normalize removes the differences in spelling that cannot change what an expression means.
func normalize(expression string) string {
	text := strings.Join(strings.Fields(strings.ToLower(dashes.Replace(expression))), " ")
	text = spacedSeparator.ReplaceAllString(text, "$1")
	return longName.ReplaceAllStringFunc(text, abbreviate)
}

// abbreviate turns "saturday", "tues" or "sept" into the three letters that cron knows.
func abbreviate(word string) string {
	for i := range 12 {
		for _, name := range []string{time.Month(i + 1).String(), time.Weekday(i % 7).String()} {
			if strings.HasPrefix(strings.ToLower(name), word) {
				return word[:3]
			}
		}
	}
	return word
}

// checkDialect refuses the forms of other schedulers, which look like cron and mean something else.
func checkDialect(text string) error {
	fields := strings.Fields(text)
	switch {
	case strings.HasPrefix(text, "@"):
		if !slices.Contains(descriptors, text) {
			return fmt.Errorf("is not one of %s; use one of those or %s", strings.Join(descriptors, ", "), fieldHelp)
		}
	case strings.Contains(text, "tz="):
		return errors.New("names a time zone; move the zone to timeZone")
	case strings.HasPrefix(text, "cron(") || strings.HasPrefix(text, "rate("):
		return errors.New("is an EventBridge expression; " + fieldHelp + ", with no year and with weekdays by name")
	case len(fields) == 6 || len(fields) == 7:
		return fmt.Errorf("has %d fields; drop the seconds (first) or the year (last) and %s", len(fields), fieldHelp)
	case len(fields) != 5:
		return fmt.Errorf("has %d fields; %s", len(fields), fieldHelp)
	case fields[2] == "?" && fields[4][0] >= '0' && fields[4][0] <= '9':
		return errors.New("mixes EventBridge's ? with a numbered weekday, and 1 is Sunday there but Monday in cron; write the weekday by name")
	}
	return nil
}

// fieldLimits let a range start at minute 60 or hour 24, which can only mean 0.
var fieldLimits = []struct {
	name        string
	first, last int
}{{"minute", 0, 60}, {"hour", 0, 24}, {"day of the month", 1, 31}, {"month", 1, 12}, {"weekday", 0, 7}}

// checkRanges covers the ranges that wrap around. The library takes "70-5" for one, which then never fires.
func checkRanges(fields []string) error {
	for i, field := range fields {
		limits := fieldLimits[i]
		for item := range strings.SplitSeq(field, ",") {
			span, _, _ := strings.Cut(item, "/")
			from, to, _ := strings.Cut(span, "-")
			for _, end := range []string{from, to} {
				if n, err := strconv.Atoi(end); err == nil && (n < limits.first || n > limits.last) {
					return fmt.Errorf("names the %s %d, which does not exist", limits.name, n)
				}
			}
		}
	}
	return nil
}

// namesBothDays recognizes the likes of "0 2 1-7 * SAT", which is written for one day a month and fires on ten.
func namesBothDays(fields []string) bool {
	anyDay := []string{"*", "?", "*/1"}
	return len(fields) == 5 && !slices.Contains(anyDay, fields[2]) && !slices.Contains(anyDay, fields[4])
}
