package main

import (
	"errors"
	"flag"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	coreoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	_ "github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator" // Registers every metric.
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/options"
)

// A description's fields are private, so they are read from how it prints.
var description = regexp.MustCompile(`fqName: "(karpenter_lifecycle_\w+)", help: ("(?:[^"\\]|\\.)*"), .*variableLabels: \{(.*)\}\}`)

func flags() (string, error) {
	set := &coreoptions.FlagSet{FlagSet: flag.NewFlagSet("controller", flag.ContinueOnError)}
	new(options.Options).AddFlags(set)
	var rows [][]string
	set.VisitAll(func(f *flag.Flag) {
		rows = append(rows, []string{code("--" + f.Name), code(strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))), code(f.DefValue), f.Usage})
	})
	return "## Flags\n\n" + table([]string{"Flag", "Variable", "Default", "Meaning"}, rows), nil
}

func metrics() (string, error) {
	registry, ok := crmetrics.Registry.(prometheus.Collector)
	if !ok {
		return "", errors.New("the metrics registry cannot describe itself")
	}
	descriptions := make(chan *prometheus.Desc)
	go func() {
		registry.Describe(descriptions)
		close(descriptions)
	}()
	var rows [][]string
	for described := range descriptions {
		if match := description.FindStringSubmatch(described.String()); match != nil {
			help, err := strconv.Unquote(match[2])
			if err != nil {
				return "", err
			}
			rows = append(rows, []string{code(match[1]), code(strings.Split(match[3], ",")...), help})
		}
	}
	if len(rows) == 0 {
		return "", errors.New("found no metric of ours; see whether prometheus.Desc prints differently now")
	}
	slices.SortFunc(rows, slices.Compare)
	return "## Metrics\n\n" + table([]string{"Metric", "Labels", "Meaning"}, rows), nil
}
