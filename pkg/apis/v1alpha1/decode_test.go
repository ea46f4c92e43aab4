package v1alpha1

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOneBadValueLeavesTheRestOfAListReadable(t *testing.T) {
	g, list := NewWithT(t), &AMIPolicyList{}
	g.Expect(json.Unmarshal([]byte(`{"items": [
		{"metadata": {"name": "bad"}, "spec": {"nodeClassSelector": {"matchLabels": {"a": "b"}}, "paused": true,
			"stages": [{"name": "one"}, {"name": "two", "minNodes": 3000000000, "nodes": 9999999999, "soak": "1h"}]},
			"status": {"nodeClasses": [{"name": "default"}]}},
		{"metadata": {"name": "good"}, "spec": {"minimumAge": "1d"}}]}`), list)).To(Succeed())
	bad, good := list.Items[0], list.Items[1]
	g.Expect(bad.Spec.Unreadable.Err()).To(MatchError(HavePrefix("spec.stages[1].minNodes is 3000000000, which is out of range")))
	g.Expect(bad.Spec.Stages).To(Equal([]Stage{{Name: "one"}, {Name: "two", Soak: "1h"}}))
	g.Expect(bad.Spec.NodeClassSelector.MatchLabels).To(HaveKey("a"))
	g.Expect(bad.Spec.Paused).To(BeTrue())
	g.Expect(bad.Status.NodeClasses).To(HaveLen(1))
	g.Expect(good.Spec).To(Equal(AMIPolicySpec{MinimumAge: "1d"}))
}

func TestEveryKindNamesWhatItCannotRead(t *testing.T) {
	drift, binding, schedule, revision := &DriftPolicy{}, &NodeGroupBinding{}, &TurndownSchedule{}, &NodeClassRevision{}
	for _, c := range []struct {
		object     json.Unmarshaler
		unreadable *Unreadable
		text       string
		want       Unreadable
	}{
		{drift, &drift.Spec.Unreadable, `{"spec": {"cordon": {"maxNodes": 9999999999}}}`, "spec.cordon.maxNodes is 9999999999"},
		{binding, &binding.Spec.Unreadable, `{"spec": {"replace": []}}`, "spec.replace is []"},
		{schedule, &schedule.Spec.Unreadable, `{"status": {"handedOverAt": "2026-12-31t02:00:00z"}}`, `status.handedOverAt is "2026-12-31t02:00:00z"`},
		{revision, &revision.Spec.Unreadable, `{"spec": {"progress": {"position": 1.5}}}`, "spec.progress.position is 1.5"},
	} {
		g := NewWithT(t)
		g.Expect(json.Unmarshal([]byte(c.text), c.object)).To(Succeed())
		g.Expect(*c.unreadable).To(Equal(c.want))
		g.Expect(json.Unmarshal([]byte(`{"spec": {}}`), c.object)).To(Succeed())
		g.Expect(c.unreadable.Err()).To(Succeed(), "once it is corrected")
		g.Expect(json.Unmarshal([]byte(`[]`), c.object)).NotTo(Succeed())
	}
}
