package kube

import (
	"encoding/json"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestStampCanAlwaysBeSaved(t *testing.T) {
	for given, want := range map[time.Time]string{
		{}: `null`,
		time.Date(2026, time.December, 31, 2, 0, 0, 999, time.UTC): `"2026-12-31T02:00:00Z"`,
		time.Date(10000, time.January, 1, 2, 0, 0, 0, time.UTC):    `"9999-12-31T23:59:59Z"`,
		time.Date(-1, time.December, 31, 23, 0, 0, 0, time.UTC):    `"0001-01-01T00:00:01Z"`,
		time.Time{}.Add(time.Millisecond):                          `"0001-01-01T00:00:01Z"`,
	} {
		NewWithT(t).Expect(json.Marshal(Stamp(given))).To(BeEquivalentTo(want))
	}
}
