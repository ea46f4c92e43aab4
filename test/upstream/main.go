// Command upstream runs Karpenter's own end-to-end suites, unchanged from its module, against the sandbox.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/tools"
)

const (
	stock = "stock"
	ours  = "ours"
)

type options struct {
	controller, results string
	focus               *regexp.Regexp
	shard               shard
	parallel            int
	timeout             time.Duration
	retryFailed, report bool
}

func main() {
	o := options{focus: regexp.MustCompile(""), shard: shard{index: 1, count: 1}}
	flag.StringVar(&o.controller, "controller", ours, `"ours" or "stock"`)
	flag.StringVar(&o.results, "results", filepath.Join("dist", "upstream"), "Where results and logs are kept, and resumed from")
	flag.TextVar(o.focus, "focus", regexp.MustCompile(""), "Run only the specs whose names match this regular expression")
	flag.Var(&o.shard, "shard", "Run one part of the specs, as in 2/4")
	flag.IntVar(&o.parallel, "parallel", 4, "How many sandboxes run side by side")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "How long one spec may take")
	flag.BoolVar(&o.retryFailed, "retry-failed", false, "Run the specs that failed again")
	flag.BoolVar(&o.report, "report", false, "Only report the results so far")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func (o options) validate() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q, choose specs with -focus", flag.Arg(0))
	case o.controller != ours && o.controller != stock:
		return fmt.Errorf("-controller is %q, use %q or %q", o.controller, ours, stock)
	case o.parallel < 1:
		return errors.New("-parallel takes a number from 1")
	case o.timeout <= 0:
		return errors.New("-timeout takes a positive duration")
	}
	return nil
}

func run(ctx context.Context, o options) error {
	if err := o.validate(); err != nil {
		return err
	}
	root, err := tools.Root()
	if err != nil {
		return err
	}
	all, err := listSpecs(ctx, root)
	if err != nil {
		return err
	}
	specs := o.shard.of(matching(all, o.focus))
	if len(specs) == 0 {
		return fmt.Errorf("none of the %d specs is in shard %s and matches %q", len(all), &o.shard, o.focus)
	}
	results := store{dir: o.results}
	if !o.report {
		if err := runSpecs(ctx, root, o, specs, results); err != nil {
			return err
		}
	}
	return report(os.Stdout, specs, results, o.controller)
}
