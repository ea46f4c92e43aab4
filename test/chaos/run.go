package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/invariant"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/script"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/trial"
)

// runSeeds runs those that have no result for this build, and reports on all.
func runSeeds(ctx context.Context, o options) error {
	built, err := buildController(ctx, o)
	if err != nil {
		return err
	}
	defer built.remove()
	results := store{dir: filepath.Join(o.results, lo.Ternary(o.race, "race", "plain")), build: built.digest + "/" + o.length.String()}
	todo := lo.Filter(o.seeds, func(seed uint64, _ int) bool { return o.again || !results.has(seed) })
	fmt.Printf("Running %d of %d seeds on build %s. Interrupt it at any time; the same command resumes.\n", len(todo), len(o.seeds), built.digest)
	var workers errgroup.Group
	workers.SetLimit(o.parallel)
	for _, seed := range todo {
		workers.Go(func() error {
			_, err := runSeed(ctx, o, built, seed, results)
			if err != nil && ctx.Err() == nil {
				// The others go on, and the report counts it as not run.
				fmt.Printf("seed %d could not be run: %s\n", seed, err)
			}
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return fmt.Errorf("interrupted, %w", err)
	}
	return results.report(os.Stdout, o)
}

func runSeed(ctx context.Context, o options, built controller, seed uint64, results store) (result, error) {
	if err := ctx.Err(); err != nil {
		return result{}, err
	}
	if err := results.forget(seed); err != nil {
		return result{}, err
	}
	began, s := time.Now(), script.Generate(seed, o.length)
	outcome, err := trial.Run(ctx, s, trial.Options{Binary: built.path, Env: built.env, Patience: o.patience})
	if err != nil {
		return result{}, err
	}
	r := result{
		Seed: seed, Build: results.build, Violations: outcome.Violations, Activity: invariant.Activity(outcome.History),
		Duration: time.Since(began).Round(time.Second), Settling: outcome.Settling.Round(time.Second),
	}
	fmt.Println(r)
	if err := results.writeEvidence(s, outcome, o.keep || len(r.Violations) > 0); err != nil {
		return r, err
	}
	return r, results.write(r)
}
