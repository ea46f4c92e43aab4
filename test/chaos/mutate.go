package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/invariant"
)

const (
	// mutantPatience can be short, because only the violation that a mutation names counts.
	mutantPatience = 2 * time.Minute
	// mutationVariable turns one mutation on. All are in one program, since linking the controller is slow.
	mutationVariable = "CHAOS_MUTATION"
)

// mutation is a fault put into the controller on purpose.
type mutation struct {
	name string
	// In after, MUTATED is true while this mutation is on.
	file, before, after string
	// want has the invariant that must break, and a part of the evidence.
	want invariant.Violation
	// seeds do the work that the fault spoils. They are tried in turn, since timing decides whether one shows it.
	seeds seeds
}

// mutatedSources returns, by path, the files that the mutations change or add.
func mutatedSources(root string) (map[string]string, error) {
	sources := map[string]string{}
	for _, m := range mutations {
		path := filepath.Join(root, m.file)
		original, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading the source for mutation %s, %w", m.name, err)
		}
		source := cmp.Or(sources[path], string(original))
		if count := strings.Count(source, m.before); count != 1 {
			return nil, fmt.Errorf("%s has %q %d times, so update mutation %s to match it once", m.file, m.before, count, m.name)
		}
		sources[path] = strings.Replace(source, m.before, strings.ReplaceAll(m.after, "MUTATED", fmt.Sprintf("(mutation == %q)", m.name)), 1)
		dir := filepath.Dir(path)
		sources[filepath.Join(dir, "mutation.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar mutation = os.Getenv(%q)\n", filepath.Base(dir), mutationVariable)
	}
	return sources, nil
}

func (m *mutation) caughtBy(v invariant.Violation) bool {
	return v.Invariant == m.want.Invariant && strings.Contains(v.Evidence, m.want.Evidence)
}

// runMutations is an error unless each is caught.
func runMutations(ctx context.Context, o options) error {
	names := lo.Map(mutations, func(m *mutation, _ int) string { return m.name })
	wanted := lo.Ternary(o.mutation == "all", names, strings.Split(o.mutation, ","))
	if unknown := lo.Without(wanted, names...); len(unknown) > 0 {
		return fmt.Errorf("there is no mutation %q, use all or any of %s", unknown[0], strings.Join(names, ","))
	}
	built, err := buildController(ctx, o)
	if err != nil {
		return err
	}
	defer built.remove()
	o.patience = min(o.patience, mutantPatience)
	errs := make([]error, len(mutations))
	var workers errgroup.Group
	workers.SetLimit(o.parallel)
	for i, m := range mutations {
		if slices.Contains(wanted, m.name) {
			workers.Go(func() error {
				errs[i] = runMutation(ctx, o, built, m)
				return ctx.Err()
			})
		}
	}
	if err := workers.Wait(); err != nil {
		return fmt.Errorf("interrupted, %w", err)
	}
	return errors.Join(errs...)
}

func runMutation(ctx context.Context, o options, built controller, m *mutation) error {
	built.env = map[string]string{mutationVariable: m.name}
	tried := lo.Ternary(len(o.seeds) > 0, o.seeds, m.seeds)
	for _, seed := range tried {
		r, err := runSeed(ctx, o, built, seed, store{dir: filepath.Join(o.results, "mutations", m.name), build: built.digest})
		if err != nil {
			return fmt.Errorf("running mutation %s, %w", m.name, err)
		}
		if v, caught := lo.Find(r.Violations, m.caughtBy); caught {
			fmt.Printf("Mutation %s was caught by seed %d, as %s\n", m.name, seed, v)
			return nil
		}
	}
	return fmt.Errorf("mutation %s survived seeds %v, and should have broken %s", m.name, tried, m.want.Invariant)
}
