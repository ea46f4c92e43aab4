package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/tools"
)

type runner struct {
	options
	root, binary, build string
	store               store
	fixedPort           sync.Mutex
}

// runSpecs runs the specs that have no result for this build of the controller.
func runSpecs(ctx context.Context, root string, o options, specs []spec, results store) error {
	r := runner{options: o, root: root, store: results}
	dir, err := os.MkdirTemp("", "karpenter-upstream-")
	if err != nil {
		return fmt.Errorf("creating a directory for the controller, %w", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := r.freezeController(ctx, dir); err != nil {
		return err
	}
	queue := make(chan spec, len(specs))
	for _, s := range specs {
		earlier, err := results.read(o.controller, s)
		if err != nil {
			return err
		}
		if !earlier.stands(r.build, o.retryFailed) {
			queue <- s
		}
	}
	close(queue)
	fmt.Printf("Running %d of %d specs against %s, build %s. Interrupt it at any time; the same command resumes.\n", len(queue), len(specs), o.controller, r.build)
	if err := os.MkdirAll(filepath.Join(results.dir, o.controller), 0o750); err != nil {
		return fmt.Errorf("creating the directory for results, %w", err)
	}
	workers, ctx := errgroup.WithContext(ctx)
	for range o.parallel {
		workers.Go(func() error {
			for s := range queue {
				if err := r.runInNewSandbox(ctx, s, queue); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

// freezeController copies the program, since a run lasts long enough for someone to rebuild it.
func (r *runner) freezeController(ctx context.Context, dir string) (err error) {
	var built string
	if r.controller == stock {
		built, err = tools.StockController(ctx, r.root, os.Stdout)
	} else {
		built, err = tools.Program(ctx, r.root, "controller", os.Stdout)
	}
	if err != nil {
		return err
	}
	program, err := os.ReadFile(built)
	if err != nil {
		return fmt.Errorf("reading the controller, %w", err)
	}
	r.binary, r.build = filepath.Join(dir, "controller"), digest(program)
	return os.WriteFile(r.binary, program, 0o700)
}

// runInNewSandbox runs a spec, and then others from the queue until one fails, which may leave the cluster unclean.
func (r *runner) runInNewSandbox(ctx context.Context, first spec, queue <-chan spec) (err error) {
	cluster, err := startCluster(ctx, r.root, r.binary)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	for s, more := first, true; more; s, more = <-queue {
		result, err := r.runSpec(ctx, cluster.Sandbox, s)
		if err != nil {
			return err
		}
		fmt.Printf("%-7s %7s  %s\n", result.Outcome, result.Duration, s.name)
		if err := r.store.write(r.controller, s, result); err != nil || result.Outcome == failed {
			return err
		}
	}
	return nil
}

func (r *runner) runSpec(ctx context.Context, cluster *sandbox.Sandbox, s spec) (result, error) {
	if s.bindsFixedPort() {
		r.fixedPort.Lock()
		defer r.fixedPort.Unlock()
	}
	cluster.Kubelet.SetBootDelay(lo.Ternary(s.testsBuffers(), bufferBootDelay, bootDelay))
	// An earlier result must not outlive its log.
	if err := os.RemoveAll(r.store.path(r.controller, s, ".json")); err != nil {
		return result{}, fmt.Errorf("removing the spec's earlier result, %w", err)
	}
	log, err := os.Create(r.store.path(r.controller, s, ".log"))
	if err != nil {
		return result{}, fmt.Errorf("creating the spec's log, %w", err)
	}
	defer func() { _ = log.Close() }()
	reportPath := filepath.Join(cluster.Dir, digest([]byte(s.name))+".json")
	cmd := cluster.Command(ctx, s.binary, append(suiteFlags(cluster, s), "--ginkgo.no-color", "--ginkgo.v", "--ginkgo.silence-skips",
		"--ginkgo.focus=^"+regexp.QuoteMeta(s.name)+"$", "--ginkgo.timeout="+r.timeout.String(), "--ginkgo.json-report="+reportPath)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = cluster.Dir, log, log
	started, logged := time.Now(), len(cluster.Controller.Log())
	exit := cmd.Run()
	if ctx.Err() != nil {
		return result{}, fmt.Errorf("interrupted, %w", context.Cause(ctx))
	}

	done := result{Spec: s.name, Duration: time.Since(started).Round(time.Second), Build: r.build}
	report, err := readGinkgoReport(reportPath)
	done.Outcome, done.Reason = judge(report)
	// Upstream's own check for crashes counts restarts of the pod, and the sandbox restarts nothing.
	if err = errors.Join(cluster.Crash(), err, lo.Ternary(done.Outcome == failed, nil, exit)); err != nil {
		done.Outcome, done.Reason = failed, err.Error()
	}
	if done.Outcome == failed {
		fmt.Fprintf(log, "\n--- controller ---\n%s", cluster.Controller.Log()[logged:])
	}
	return done, nil
}
