package apis

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxValueLength = 64
	day            = 24 * time.Hour
	maxDuration    = 36500 * day
)

var (
	unixSeconds = regexp.MustCompile(`^[0-9]{10}$`)
	zonedTime   = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:(Z|UTC)|([+-]\d\d)(?::?(\d\d))?)$`)

	// compactDates are the ways to write a date and a time of day in ten digits.
	compactDates = []string{"2006010215", "0601021504", "0102200615", "0201200615", "0102061504", "0201061504"}

	// lastTime is the last that RFC 3339 can write in UTC.
	lastTime = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

	// A capital M is left out: it means months as often as minutes.
	durationTerm  = regexp.MustCompile(`(\d+(?:\.\d+)?|\.\d+) ?(ns|us|µs|ms|[sS]|m|[hH]|[dD]) ?`)
	durationTerms = regexp.MustCompile(`^(?:` + durationTerm.String() + `)+$`)
)

// ParseTime reads RFC 3339, the same with a space for the T or without seconds, or ten digits of Unix seconds.
// A time without a zone is refused, because its writer and the controller may not share one.
// A time that its zone puts past the year 9999 is read as that year's last second.
func ParseTime(value string) (time.Time, error) {
	if len(value) > maxValueLength {
		return time.Time{}, fmt.Errorf("a time has at most %d characters; write it like 2026-12-31T02:00:00Z", maxValueLength)
	}
	text := strings.ToUpper(strings.Join(strings.Fields(value), " "))
	if unixSeconds.MatchString(text) {
		return parseUnixSeconds(text)
	}
	match := zonedTime.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, fmt.Errorf("%q is not a time with a zone; write it like 2026-12-31T02:00:00Z or 2026-12-31T02:00:00+01:00", value)
	}
	date, clock, seconds, zone := match[1], match[2], cmp.Or(match[3], ":00"), "Z"
	if match[4] == "" {
		zone = match[5] + ":" + cmp.Or(match[6], "00")
	}
	parsed, err := time.Parse(time.RFC3339, date+"T"+clock+seconds+zone)
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is not on the calendar; write year-month-day and a 24-hour clock, like 2026-12-31T02:00:00Z", value)
	}
	if parsed.After(lastTime) {
		return lastTime, nil
	}
	return parsed.UTC(), nil
}

// parseUnixSeconds refuses digits that also spell a date. It spares those from 2020 to 2033, which a script may print.
func parseUnixSeconds(digits string) (time.Time, error) {
	seconds, err := strconv.ParseInt(digits, 10, 64)
	instant := time.Unix(seconds, 0).UTC()
	if err != nil || (seconds >= 1.6e9 && seconds < 2e9) {
		return instant, err
	}
	for _, layout := range compactDates {
		if date, err := time.Parse(layout, digits); err == nil && date.Year() >= 2000 {
			return time.Time{}, fmt.Errorf("%q could be the date %s, or Unix seconds for %s; write the one that you mean in that form",
				digits, date.Format(time.RFC3339), instant.Format(time.RFC3339))
		}
	}
	return instant, nil
}

// ParseDuration reads Go's duration syntax and also days, which are 24 hours each. It is never negative.
func ParseDuration(value string) (time.Duration, error) {
	if len(value) > maxValueLength {
		return 0, fmt.Errorf("a duration has at most %d characters; write it like 90s, 15m, 4h or 3d", maxValueLength)
	}
	text := strings.Join(strings.Fields(value), " ")
	if text == "0" {
		return 0, nil
	}
	if !durationTerms.MatchString(text) {
		return 0, fmt.Errorf("%q is not a duration; write it like 90s, 15m, 4h, 3d or 1d12h", value)
	}
	var total time.Duration
	for _, term := range durationTerm.FindAllStringSubmatch(text, -1) {
		unit, scale := strings.ToLower(term[2]), 1
		if unit == "d" {
			unit, scale = "h", 24
		}
		part, err := time.ParseDuration(term[1] + unit)
		if err != nil || part > (maxDuration-total)/time.Duration(scale) {
			return 0, fmt.Errorf("%q is too long; the limit is %dd", value, maxDuration/day)
		}
		total += part * time.Duration(scale)
	}
	return total, nil
}
