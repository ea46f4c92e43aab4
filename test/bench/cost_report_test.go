package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/samber/lo"
)

type costMeasure struct {
	title string
	of    func(costTurn) float64
	// metric names a ratio. A measure without one is a count, which is compared by difference.
	metric string
	// target is the most that the ratio may be.
	target float64
}

var costMeasures = []costMeasure{
	{"Private memory when idle, MiB", func(t costTurn) float64 { return t.privateMiB }, "private-memory", 1.05},
	{"Private memory during a roll, MiB", func(t costTurn) float64 { return t.rollPrivateMiB }, "roll-memory", 1.05},
	{"Resident memory, MiB (target for 1,000 nodes)", func(t costTurn) float64 { return t.residentMiB }, "resident-memory", 1.10},
	{"CPU to start and settle, s", func(t costTurn) float64 { return t.startCPU }, "start-cpu", 1.05},
	{"CPU when idle, s/min", func(t costTurn) float64 { return t.idleCPU }, "idle-cpu", 1.05},
	{"CPU during a roll, s", func(t costTurn) float64 { return t.rollCPU }, "roll-cpu", 1.05},
	{"Pod to node, s", func(t costTurn) float64 { return t.podToNode }, "pod-to-node", 1.05},
	{"Drift to replacement, s", func(t costTurn) float64 { return t.driftToReplacement }, "drift-to-replacement", 1.05},
	{title: "Kubernetes writes when idle, per min", of: func(t costTurn) float64 { return t.idleWrites }},
	{title: "AWS calls when idle, per min", of: func(t costTurn) float64 { return t.idleAWSCalls }},
}

func (t costTurn) String() string {
	return strings.Join(lo.FilterMap(costMeasures, func(measure costMeasure, _ int) (string, bool) {
		return fmt.Sprintf("%s %.2f", measure.metric, measure.of(t)), measure.metric != ""
	}), ", ")
}

// A costComparison holds the turns at one size. The two at each index ran one after the other.
type costComparison struct {
	nodes       int
	stock, ours []costTurn
	together    []idlePair
}

func (c costComparison) ratiosTogether() []float64 {
	return lo.Map(c.together, func(pair idlePair, _ int) float64 { return pair.ours / pair.stock })
}

func ratioOf(ours, stock float64) float64      { return ours / stock }
func differenceOf(ours, stock float64) float64 { return ours - stock }

func (c costComparison) paired(measure costMeasure, compare func(ours, stock float64) float64) []float64 {
	return lo.ZipBy2(measure.values(c.ours), measure.values(c.stock), compare)
}

func (m costMeasure) values(turns []costTurn) []float64 {
	return lo.Map(turns, func(turn costTurn, _ int) float64 { return m.of(turn) })
}

func (c costComparison) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer func() { _ = table.Flush() }()
	fmt.Fprintf(table, "\n%d nodes: median (least to most) of %d rounds\nMEASURE\tSTOCK\tOURS\tOURS TO STOCK\tTARGET\n", c.nodes, len(c.ours))
	for _, measure := range costMeasures {
		fmt.Fprintf(table, "%s\t%s\t%s\t", measure.title, spreadOf(measure.values(c.stock)), spreadOf(measure.values(c.ours)))
		if measure.metric == "" {
			fmt.Fprintf(table, "%s more\t\n", spreadOf(c.paired(measure, differenceOf)))
			continue
		}
		fmt.Fprintln(table, verdictOn(c.paired(measure, ratioOf), measure.target))
	}
	fmt.Fprintf(table, "CPU when idle side by side, s/min (%d rounds)\t%s\t%s\t%s\n", len(c.together),
		spreadOf(lo.Map(c.together, func(pair idlePair, _ int) float64 { return pair.stock })),
		spreadOf(lo.Map(c.together, func(pair idlePair, _ int) float64 { return pair.ours })), verdictOn(c.ratiosTogether(), 1.05))
	fmt.Fprintf(table, "AWS calls of stock in all rounds: %v\nAWS calls of ours in all rounds:  %v\n", allAWSCalls(c.stock), allAWSCalls(c.ours))
}

func verdictOn(ratios []float64, target float64) string {
	ratio := spreadOf(ratios)
	return fmt.Sprintf("%s times\t%.2f, %s", ratio, target, lo.Ternary(ratio.median <= target, "met", "missed"))
}

func allAWSCalls(turns []costTurn) map[string]int {
	all := map[string]int{}
	for _, turn := range turns {
		for operation, count := range turn.awsCallsByOperation {
			all[operation] += count
		}
	}
	return all
}

// printCostGrowth shows whether ours grows faster than the cluster does, and how what it adds to stock grows.
func printCostGrowth(out io.Writer, small, large costComparison) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer func() { _ = table.Flush() }()
	fmt.Fprintf(table, "\nFrom %d to %d nodes, where linear growth is %.1f times\nMEASURE\tSTOCK GROWS\tOURS GROWS\tOURS LESS STOCK\n",
		small.nodes, large.nodes, float64(large.nodes)/float64(small.nodes))
	for _, measure := range costMeasures {
		growth := func(from, to []costTurn) string {
			before, after := spreadOf(measure.values(from)).median, spreadOf(measure.values(to)).median
			return lo.Ternary(before == 0, fmt.Sprintf("0 to %.2f", after), fmt.Sprintf("%.2f times", after/before))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.2f to %.2f\n", measure.title, growth(small.stock, large.stock), growth(small.ours, large.ours),
			spreadOf(small.paired(measure, differenceOf)).median, spreadOf(large.paired(measure, differenceOf)).median)
	}
}

type costSpread struct{ least, median, most float64 }

func spreadOf(values []float64) costSpread {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return costSpread{least: sorted[0], median: (sorted[(n-1)/2] + sorted[n/2]) / 2, most: sorted[n-1]}
}

func (s costSpread) String() string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", s.median, s.least, s.most)
}
