package main

import (
	"bytes"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/invariant"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/script"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/trial"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/tools"
)

func TestShortSeed(t *testing.T) {
	const seed, length = 6, 30 * time.Second
	g, s := NewWithT(t), script.Generate(seed, length)
	outcome, err := trial.Run(t.Context(), s, trial.Options{Patience: defaultPatience})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(outcome.Violations).To(BeEmpty(), "%s\nReplay it with: make chaos ARGS='-seeds %d -length %s -again'", s, seed, length)
	g.Expect(invariant.Activity(outcome.History)).To(HaveKeyWithValue("launches", BeNumerically(">", 10)), "nodes were replaced")
}

func TestMutationsMatchTheSource(t *testing.T) {
	g := NewWithT(t)
	root, err := tools.Root()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(mutatedSources(root)).NotTo(BeEmpty())
	var broken []invariant.Name
	for _, m := range mutations {
		g.Expect(m.after).To(ContainSubstring("MUTATED"), "%s would always be on", m.name)
		broken = append(broken, m.want.Invariant)
	}
	g.Expect(broken).To(ContainElements(invariant.Budgets, invariant.Windows, invariant.Rejections, invariant.Canary, invariant.Bystanders,
		invariant.Requests, invariant.UserData, invariant.Process, invariant.Convergence))
}

func TestSeedsFlag(t *testing.T) {
	g := NewWithT(t)
	var s seeds
	g.Expect(s.UnmarshalText([]byte("7, 1 - 3,2"))).To(Succeed())
	g.Expect(s).To(Equal(seeds{7, 1, 2, 3}))
	for _, text := range []string{"", "x", "-1", "3-1", "1-", "1,,2", "1-2-3", "18446744073709551615"} {
		g.Expect(s.UnmarshalText([]byte(text))).To(MatchError(ContainSubstring("write them like")), text)
	}
	g.Expect(s.UnmarshalText([]byte("0-9223372036854775807"))).To(MatchError(ContainSubstring("at most")))
}

func TestResultsResumeOnTheSameBuild(t *testing.T) {
	g, results := NewWithT(t), store{dir: t.TempDir(), build: "a"}
	g.Expect(results.write(result{Seed: 1, Build: "a"})).To(Succeed())
	g.Expect(results.write(result{Seed: 2, Build: "a", Violations: []invariant.Violation{{Invariant: invariant.Canary}}})).To(Succeed())
	g.Expect(results.write(result{Seed: 3, Build: "earlier"})).To(Succeed())
	g.Expect([]bool{results.has(1), results.has(2), results.has(3), results.has(4)}).To(Equal([]bool{true, true, false, false}))

	var out bytes.Buffer
	g.Expect(results.report(&out, options{seeds: seeds{1}})).To(Succeed())
	g.Expect(results.report(&out, options{seeds: seeds{1, 3}})).To(MatchError(ContainSubstring("1 of 2")))
	g.Expect(results.report(&out, options{seeds: seeds{1, 2}, length: defaultLength})).To(MatchError(ContainSubstring("1 of 2")))
	g.Expect(out.String()).To(ContainSubstring("make chaos ARGS='-seeds 2 -again'"))

	g.Expect(results.forget(1)).To(Succeed())
	g.Expect(results.has(1)).To(BeFalse())
}

func TestManySeedsInWhichNothingHappensDoNotPass(t *testing.T) {
	g, results, all := NewWithT(t), store{dir: t.TempDir()}, seedRange(1, seedsPerSighting)
	for _, seed := range all {
		g.Expect(results.write(result{Seed: seed})).To(Succeed())
	}
	g.Expect(results.report(&bytes.Buffer{}, options{seeds: all})).To(MatchError(ContainSubstring("too little to judge")))
}
