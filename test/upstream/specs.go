package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/onsi/ginkgo/v2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/tools"
)

var suites = []string{"disruption", "regression"}

// A spec is run by a process of its own, so that a run can stop and resume between any two.
type spec struct {
	// name is what Ginkgo's focus matches: the suite's description, the containers' and the spec's own.
	name   string
	binary string
}

func (s spec) testsBuffers() bool { return strings.HasPrefix(s.name, "Regression CapacityBuffer ") }

// bindsFixedPort holds for the specs that start a controller of their own, whose metrics are on port 8080.
func (s spec) bindsFixedPort() bool { return strings.HasPrefix(s.name, "Regression Chaos ") }

func listSpecs(ctx context.Context, root string) ([]spec, error) {
	dir, err := os.MkdirTemp("", "karpenter-specs-")
	if err != nil {
		return nil, fmt.Errorf("listing specs, %w", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var specs []spec
	for _, suite := range suites {
		binary, err := tools.TestBinary(ctx, root, tools.CoreModule+"/test/suites/"+suite, os.Stdout)
		if err != nil {
			return nil, err
		}
		path := filepath.Join(dir, suite+".json")
		cmd := exec.CommandContext(ctx, binary, "--ginkgo.dry-run", "--ginkgo.json-report="+path)
		cmd.Env = []string{"HOME=" + dir}
		if output, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("listing the specs of %s, %w\n%s", suite, err, output)
		}
		listed, err := readGinkgoReport(path)
		if err != nil {
			return nil, err
		}
		for _, it := range listed.SpecReports.WithLeafNodeType(types.NodeTypeIt) {
			specs = append(specs, spec{name: listed.SuiteDescription + " " + it.FullText(), binary: binary})
		}
	}
	slices.SortFunc(specs, func(a, b spec) int { return strings.Compare(a.name, b.name) })
	// Specs that share a name run together.
	return slices.Compact(specs), nil
}

func readGinkgoReport(path string) (types.Report, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return types.Report{}, fmt.Errorf("reading Ginkgo's report, %w", err)
	}
	var reports [1]types.Report
	if err := json.Unmarshal(text, &reports); err != nil {
		return types.Report{}, fmt.Errorf("reading %s, %w", path, err)
	}
	return reports[0], nil
}

func matching(specs []spec, focus *regexp.Regexp) []spec {
	return lo.Filter(specs, func(s spec, _ int) bool { return focus.MatchString(s.name) })
}

// A shard is every count'th spec, so that slow neighbours are spread out.
type shard struct{ index, count int }

func (s *shard) String() string { return fmt.Sprintf("%d/%d", s.index, s.count) }

func (s *shard) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(left))
	count, countErr := strconv.Atoi(strings.TrimSpace(right))
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return errors.New("write a part and the number of parts, from 1/4 to 4/4 for example")
	}
	s.index, s.count = index, count
	return nil
}

func (s *shard) of(specs []spec) []spec {
	return lo.Filter(specs, func(_ spec, i int) bool { return i%s.count == s.index-1 })
}
