package main

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
)

func TestJudge(t *testing.T) {
	it := func(state types.SpecState, message string) types.SpecReport {
		return types.SpecReport{LeafNodeType: types.NodeTypeIt, State: state, Failure: types.Failure{Message: message}}
	}
	unfocused := it(types.SpecStateSkipped, "")
	setUp := func(state types.SpecState, message string) types.SpecReport {
		return types.SpecReport{LeafNodeType: types.NodeTypeBeforeSuite, State: state, Failure: types.Failure{Message: message}}
	}
	for name, test := range map[string]struct {
		specs     types.SpecReports
		succeeded bool
		outcome   outcome
		reason    string
	}{
		"a pass":           {types.SpecReports{unfocused, it(types.SpecStatePassed, "")}, true, passed, ""},
		"a failure":        {types.SpecReports{unfocused, it(types.SpecStateFailed, "no node")}, false, failed, "no node"},
		"a timeout":        {types.SpecReports{it(types.SpecStateTimedout, "too slow")}, false, failed, "too slow"},
		"a skip":           {types.SpecReports{unfocused, it(types.SpecStateSkipped, "needs KWOK")}, true, skipped, "needs KWOK"},
		"a failed set-up":  {types.SpecReports{setUp(types.SpecStatePanicked, "no cluster"), unfocused}, false, failed, "no cluster"},
		"nothing in focus": {types.SpecReports{setUp(types.SpecStatePassed, ""), unfocused}, true, failed, "the spec did not run, and gave no reason"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			outcome, reason := judge(types.Report{SpecReports: test.specs, SuiteSucceeded: test.succeeded})
			g.Expect(outcome).To(Equal(test.outcome))
			g.Expect(reason).To(Equal(test.reason))
		})
	}
}

func TestOursMustPassWhatStockPasses(t *testing.T) {
	for _, test := range []struct {
		stock, ours outcome
		ok          bool
	}{
		{passed, passed, true}, {passed, failed, false}, {passed, skipped, false}, {passed, notRun, false},
		{failed, failed, true}, {failed, notRun, false}, {skipped, skipped, true}, {skipped, failed, false},
		{notRun, passed, true}, {notRun, failed, false},
	} {
		g, results, s := NewWithT(t), store{dir: t.TempDir()}, spec{name: "a spec"}
		for controller, outcome := range lo.OmitByValues(map[string]outcome{stock: test.stock, ours: test.ours}, []outcome{notRun}) {
			g.Expect(os.Mkdir(filepath.Join(results.dir, controller), 0o700)).To(Succeed())
			g.Expect(results.write(controller, s, result{Spec: s.name, Outcome: outcome})).To(Succeed())
		}
		g.Expect(report(io.Discard, []spec{s}, results, ours) == nil).To(Equal(test.ok), "%+v", test)
	}
}

func TestAResultStandsOnlyForItsBuild(t *testing.T) {
	g := NewWithT(t)
	g.Expect(result{Outcome: passed, Build: "a"}.stands("a", true)).To(BeTrue())
	g.Expect(result{Outcome: passed, Build: "a"}.stands("b", false)).To(BeFalse())
	g.Expect(result{Outcome: failed, Build: "a"}.stands("a", false)).To(BeTrue())
	g.Expect(result{Outcome: failed, Build: "a"}.stands("a", true)).To(BeFalse())
}

func TestPassesOfDifferentBuildsDoNotAddUp(t *testing.T) {
	mixed := []result{{Spec: "one", Outcome: passed, Build: "a"}, {Spec: "two", Outcome: passed, Build: "b"}}
	NewWithT(t).Expect(verdict(mixed, nil)).To(MatchError(ContainSubstring("several builds")))
}

func TestShardsCoverEverySpecOnce(t *testing.T) {
	g := NewWithT(t)
	all := lo.Times(10, func(i int) spec { return spec{name: strconv.Itoa(i)} })
	var covered []spec
	for _, text := range []string{"1/3", "2/3", " 3 / 3"} {
		var s shard
		g.Expect(s.Set(text)).To(Succeed())
		covered = append(covered, s.of(all)...)
	}
	g.Expect(covered).To(ConsistOf(all))
	for _, text := range []string{"", "2", "0/3", "4/3", "1/0", "a/b"} {
		g.Expect(new(shard).Set(text)).NotTo(Succeed(), text)
	}
}
