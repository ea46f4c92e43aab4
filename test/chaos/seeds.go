package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

const maxSeeds = 100000

// seeds is a flag's value.
type seeds []uint64

func (s seeds) MarshalText() ([]byte, error) {
	return []byte(strings.Join(lo.Map(s, func(seed uint64, _ int) string { return strconv.FormatUint(seed, 10) }), ",")), nil
}

func (s *seeds) UnmarshalText(text []byte) error {
	var all seeds
	for part := range strings.SplitSeq(string(text), ",") {
		from, to, isRange := strings.Cut(part, "-")
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 63)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(lo.Ternary(isRange, to, from)), 10, 63)
		if firstErr != nil || lastErr != nil || last < first {
			return fmt.Errorf("%q is not a seed or a rising range, write them like 7, 1-50 or 3,10-12", part)
		}
		if uint64(len(all))+last-first >= maxSeeds {
			return fmt.Errorf("one run takes at most %d seeds", maxSeeds)
		}
		all = append(all, seedRange(first, last)...)
	}
	*s = lo.Uniq(all)
	return nil
}

func seedRange(first, last uint64) seeds { return lo.RangeFrom(first, int(last-first+1)) }
