package detection

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
)

var (
	seeds     = flag.Int("seeds", 60, "how many runs of each scenario BenchmarkDetection makes")
	firstSeed = flag.Int("first-seed", 1000000, "the seed from which they count")
	only      = flag.String("only", "", "a regular expression for the scenarios to run")
	explain   = flag.Bool("explain", false, "print the events of each run that goes wrong")
)

// play runs a scenario with a first stage of one, two or three nodes.
func play(seed int, scenarios ...Scenario) (result, *driver) {
	d := newDriver(NewWorld(uint64(seed), scenarios...), 1+seed%3)
	return d.run(), d
}

func (d *driver) story() string {
	return "    " + strings.Join(append(d.timeline, d.rollout.Message), "\n    ")
}

func TestAQuietReleaseIsPromoted(t *testing.T) {
	got, d := play(1)
	NewWithT(t).Expect(got).To(Equal(promoted), d.story())
	NewWithT(t).Expect(d.Nodes).To(HaveEach(HaveField("Candidate", true)))
}

func TestARunIsTheSameEachTime(t *testing.T) {
	_, first := play(2, BadImages[0])
	_, second := play(2, BadImages[0])
	NewWithT(t).Expect(first.story()).To(And(ContainSubstring("OOMKilled"), Equal(second.story())))
}

func TestOneCanaryRejectsWhatHarmsIt(t *testing.T) {
	for _, image := range BadImages {
		// This one fails for ten seconds, which is less than unreadyFor.
		if image.Shows == Nowhere || image.Name == "a container sometimes fails its first start" {
			continue
		}
		t.Run(image.Name, func(t *testing.T) {
			got, d := play(3, image)
			NewWithT(t).Expect(got).To(Equal(lo.Ternary(d.harmedInStage, rejectedInFirstStage, rejectedLater)), d.story())
		})
	}
}

func TestNoiseRejectsNothing(t *testing.T) {
	for seed, noise := range Noises {
		t.Run(noise.Name, func(t *testing.T) {
			got, d := play(seed, noise)
			NewWithT(t).Expect(got).To(Equal(promoted), d.story())
		})
	}
}

// tally counts the runs of one scenario, or of several.
type tally struct {
	runs    int
	results map[result]int
	// untouched are the runs whose first stage ran nothing that the fault affects, and retried those with a rejection that was lifted.
	untouched, retried int
}

func (t *tally) add(got result, d *driver) {
	t.runs, t.results = t.runs+1, lo.Assign(t.results, map[result]int{got: t.results[got] + 1})
	t.untouched += lo.Ternary(d.harmedInStage, 0, 1)
	t.retried += lo.Ternary(strings.Contains(d.story(), "may be tried again"), 1, 0)
}

// BenchmarkDetection prints what became of each kind of release. Run it with -benchtime 1x.
func BenchmarkDetection(b *testing.B) {
	var visible, noisy, hidden tally
	run := func(k int, scenario Scenario, want result, total *tally) (own tally) {
		for i := range lo.Ternary(regexp.MustCompile(*only).MatchString(scenario.Name), *seeds, 0) {
			seed := *firstSeed + 1000*k + i
			got, d := play(seed, scenario)
			own.add(got, d)
			total.add(got, d)
			if *explain && got != want && (want == promoted || d.harmedInStage) {
				fmt.Printf("  seed %d, %s:\n%s\n", seed, got, d.story())
			}
		}
		return own
	}
	for k, image := range BadImages {
		if t := run(k, image, rejectedInFirstStage, lo.Ternary(image.Shows == Nowhere, &hidden, &visible)); t.runs > 0 {
			fmt.Printf("bad image | %s | shows: %s | %v | %d did not reach the stage | %s\n", image.Name, image.Shows, t.results, t.untouched, image.Source)
		}
	}
	for k, noise := range Noises {
		if t := run(k, noise, promoted, &noisy); t.runs > 0 {
			fmt.Printf("noise | %s | %v | %d lifted\n", noise.Name, t.results, t.retried)
		}
	}
	fmt.Printf("bad images that show | %v | %d did not reach the stage\nnoise | %v | %d lifted\n", visible.results, visible.untouched, noisy.results, noisy.retried)
	b.ReportMetric(100*float64(visible.results[rejectedInFirstStage])/float64(visible.runs), "%-rejected-in-first-stage")
	b.ReportMetric(200*float64(noisy.results[rejectedInFirstStage]+noisy.results[rejectedLater])/float64(noisy.runs), "false-rejections/200")
}
