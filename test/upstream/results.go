package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2/types"
	"github.com/samber/lo"
)

type outcome string

const (
	notRun  outcome = ""
	passed  outcome = "passed"
	failed  outcome = "failed"
	skipped outcome = "skipped"
)

type result struct {
	Spec    string
	Outcome outcome
	// Reason is the failure, or why upstream's spec skipped itself.
	Reason   string
	Duration time.Duration
	// Build identifies the controller's program.
	Build string
}

// stands reports whether a result still holds, so that its spec need not run again.
func (r result) stands(build string, retryFailed bool) bool {
	return r.Outcome != notRun && r.Build == build && (r.Outcome != failed || !retryFailed)
}

// judge reads the report of a process that was focused on one spec.
func judge(report types.Report) (outcome, string) {
	if failures := report.SpecReports.WithState(types.SpecStateFailureStates); len(failures) > 0 {
		return failed, failures[0].Failure.Message
	}
	if !report.SuiteSucceeded {
		return failed, strings.Join(report.SpecialSuiteFailureReasons, "; ")
	}
	specs := report.SpecReports.WithLeafNodeType(types.NodeTypeIt)
	if specs.CountWithState(types.SpecStatePassed) > 0 {
		return passed, ""
	}
	// The specs outside the focus are skipped too, but give no reason.
	if it, found := lo.Find(specs, func(it types.SpecReport) bool { return it.Failure.Message != "" }); found {
		return skipped, it.Failure.Message
	}
	return failed, "the spec did not run, and gave no reason"
}

// A store keeps a file for each controller and spec, so that shards can share a directory, or be copied into one.
type store struct{ dir string }

func (s store) path(controller string, of spec, suffix string) string {
	return filepath.Join(s.dir, controller, digest([]byte(of.name))+suffix)
}

func (s store) read(controller string, of spec) (r result, err error) {
	path := s.path(controller, of, ".json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return result{Spec: of.name}, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		return result{}, fmt.Errorf("reading %s, delete it to run its spec again, %w", path, err)
	}
	return r, nil
}

func (s store) write(controller string, of spec, r result) error {
	path := s.path(controller, of, ".json")
	if err := os.WriteFile(path+".new", lo.Must(json.MarshalIndent(r, "", "  ")), 0o600); err != nil {
		return fmt.Errorf("saving a result, %w", err)
	}
	return os.Rename(path+".new", path)
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf("%x", sum[:6])
}

// report prints the results of both controllers. It is an error if the one under test has not done all that it must.
func report(out io.Writer, specs []spec, results store, controller string) error {
	byController := map[string][]result{}
	for _, name := range []string{stock, ours} {
		for _, s := range specs {
			r, err := results.read(name, s)
			if err != nil {
				return err
			}
			byController[name] = append(byController[name], r)
			if r.Outcome == failed || (r.Outcome == skipped && name == controller) {
				reason, _, _ := strings.Cut(r.Reason, "\n")
				fmt.Fprintf(out, "%s %s: %s\n    %s\n    %s\n", name, r.Outcome, s.name, reason, results.path(name, s, ".log"))
			}
		}
	}
	for _, name := range []string{stock, ours} {
		counts := lo.CountValuesBy(byController[name], func(r result) outcome { return r.Outcome })
		fmt.Fprintf(out, "%-5s  %d passed, %d failed, %d skipped, %d not run; builds %v\n", name, counts[passed], counts[failed], counts[skipped], counts[notRun], buildsOf(byController[name]))
	}
	return verdict(byController[controller], lo.Ternary(controller == ours, byController[stock], nil))
}

func buildsOf(results []result) []string {
	return lo.Compact(lo.UniqMap(results, func(r result, _ int) string { return r.Build }))
}

// verdict excuses a failure or a skip only where the baseline, if there is one, did no better.
func verdict(results, baseline []result) error {
	before := lo.SliceToMap(baseline, func(r result) (string, outcome) { return r.Spec, r.Outcome })
	missed := lo.CountBy(results, func(r result) bool {
		return r.Outcome == notRun || (r.Outcome == failed && before[r.Spec] != failed) || (r.Outcome == skipped && before[r.Spec] == passed)
	})
	if missed > 0 {
		return fmt.Errorf("%d of %d specs have yet to pass", missed, len(results))
	}
	if len(buildsOf(results)) > 1 || len(buildsOf(baseline)) > 1 {
		return errors.New("one controller has results from several builds, run it again without -report")
	}
	return nil
}
