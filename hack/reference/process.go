package main

import (
	"errors"
	"flag"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	coreoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/hack/released"
	_ "github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator" // Registers every metric.
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/options"
)

// A description's fields are private, so they are read from how it prints.
var description = regexp.MustCompile(`fqName: "(karpenter_lifecycle_\w+)", help: ("(?:[^"\\]|\\.)*"), .*variableLabels: \{(.*)\}\}`)

func declareFlags() *flag.FlagSet {
	set := &coreoptions.FlagSet{FlagSet: flag.NewFlagSet("controller", flag.ContinueOnError)}
	new(options.Options).AddFlags(set)
	return set.FlagSet
}

func flags() (string, error) {
	var rows [][]string
	declareFlags().VisitAll(func(f *flag.Flag) {
		rows = append(rows, []string{code("--" + f.Name), code(released.Variable(f.Name)), code(f.DefValue), f.Usage})
	})
	return "## Flags\n\n" + table([]string{"Flag", "Variable", "Default", "Meaning"}, rows), nil
}

type metric struct {
	name, help string
	labels     []string
}

func metrics() (string, error) {
	registered, err := registeredMetrics()
	rows := lo.Map(registered, func(m metric, _ int) []string { return []string{code(m.name), code(m.labels...), m.help} })
	slices.SortFunc(rows, slices.Compare)
	return "## Metrics\n\n" + table([]string{"Metric", "Labels", "Meaning"}, rows), err
}

func registeredMetrics() ([]metric, error) {
	registry, ok := crmetrics.Registry.(prometheus.Collector)
	if !ok {
		return nil, errors.New("the metrics registry cannot describe itself")
	}
	descriptions := make(chan *prometheus.Desc)
	go func() {
		registry.Describe(descriptions)
		close(descriptions)
	}()
	var found []metric
	for described := range descriptions {
		if match := description.FindStringSubmatch(described.String()); match != nil {
			help, err := strconv.Unquote(match[2])
			if err != nil {
				return nil, err
			}
			found = append(found, metric{name: match[1], help: help, labels: strings.Split(match[3], ",")})
		}
	}
	if len(found) == 0 {
		return nil, errors.New("found no metric of ours; see whether prometheus.Desc prints differently now")
	}
	return found, nil
}
