package detection

import (
	"flag"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/workloads"
)

var (
	seeds     = flag.Int("seeds", 10, "how many runs of each scenario BenchmarkDetection makes")
	firstSeed = flag.Int("first-seed", 0, "the seed from which they count")
)

// play runs a scenario with a first stage of one, two or three nodes.
func play(seed int, scenarios ...Scenario) (Result, *driver) {
	rules, _ := workloads.NewRules(nil)
	d := &driver{canaries: 1 + seed%3, rules: rules}
	return Run(NewWorld(uint64(seed), scenarios...), d), d
}

func TestAQuietReleaseIsPromoted(t *testing.T) {
	result, d := play(1)
	NewWithT(t).Expect(result).To(Equal(Promoted))
	NewWithT(t).Expect(d.failed).To(BeZero())
}

func TestACrashingReleaseIsRejectedTheSameWayEachTime(t *testing.T) {
	g := NewWithT(t)
	result, first := play(2, BadImages[0])
	_, second := play(2, BadImages[0])
	g.Expect(result).To(Equal(RejectedInFirstStage))
	g.Expect(first.evidence).To(And(Not(BeEmpty()), Equal(second.evidence)))
}

// BenchmarkDetection prints what became of each kind of release. Run it with -benchtime 1x.
func BenchmarkDetection(b *testing.B) {
	var falselyRejected, caught, visible float64
	for k, image := range BadImages {
		results := map[Result]int{}
		for i := range *seeds {
			result, _ := play(*firstSeed+1000*k+i, image)
			results[result]++
		}
		if image.Shows != Nowhere {
			caught, visible = caught+float64(results[RejectedInFirstStage]), visible+float64(*seeds)
		}
		fmt.Printf("bad image | %s | shows: %s | %v | %s\n", image.Name, image.Shows, results, image.Source)
	}
	for k, noise := range Noises {
		results := map[Result]int{}
		for i := range *seeds {
			seed := *firstSeed + 1000*k + i
			result, d := play(seed, noise)
			results[result]++
			if result == RejectedInFirstStage || result == RejectedLater {
				falselyRejected++
				fmt.Printf("  seed %d, %s:\n", seed, result)
				for _, failure := range d.evidence {
					fmt.Printf("    %s\n", workloads.Describe(failure, "the candidate", "stable"))
				}
			}
		}
		fmt.Printf("noise | %s | %v\n", noise.Name, results)
	}
	b.ReportMetric(100*caught/visible, "%-visible-rejected-in-first-stage")
	b.ReportMetric(200*falselyRejected/float64(len(Noises)**seeds), "false-rejections/200")
}
