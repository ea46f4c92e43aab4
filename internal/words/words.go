// Package words writes values the same way in every message.
package words

import (
	"fmt"
	"time"

	"github.com/samber/lo"
)

// Time is RFC 3339 in UTC.
func Time(t time.Time) string {
	return t.UTC().Format(time.RFC3339)
}

// Count is "1 instance" or "2 instances".
func Count[N int | int32](n N, noun string) string {
	return fmt.Sprintf("%d %s%s", n, noun, lo.Ternary(n == 1, "", "s"))
}
