package grouprecord_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/grouprecord"
)

// FuzzRecord shows that whatever is read can be stored, and read again.
func FuzzRecord(f *testing.F) {
	f.Add(`{"groups": [{"kind": "AutoScalingGroup", "name": "a", "roll": {"startedAt": "2026-12-25T12:00:00+01:00"}}]}`)
	f.Add(`{"rejectedAMIs": [{"time": "2026-12-25T12:00:00Z"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if record, err := grouprecord.Parse(text); err == nil {
			NewWithT(t).Expect(grouprecord.Parse(record.String())).To(WithTransform(grouprecord.Record.String, Equal(record.String())))
		}
	})
}
