package plugin

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
)

const (
	defaultUrgency = "4h"
	maxUrgency     = 7 * 24 * time.Hour
	// A slow API server must not keep a rollback waiting for its forecast.
	forecastTimeout = 15 * time.Second
)

func addNowFlag(flags *pflag.FlagSet) {
	flags.String("now", "", "Let the policy's replacements pass every window and freeze for this long; write --now or --now=90m")
	flags.Lookup("now").NoOptDefVal = defaultUrgency
}

// readNowFlag returns zero if the flag is absent. After a space, its value would be taken for the release.
func readNowFlag(flags *pflag.FlagSet, args []string) (time.Duration, error) {
	if !flags.Changed("now") {
		return 0, nil
	}
	for _, arg := range args {
		if _, err := apis.ParseDuration(arg); err == nil && len(args) > 1 {
			return 0, fmt.Errorf("write --now=%s, with an equals sign", arg)
		}
	}
	length, err := apis.ParseDuration(flags.Lookup("now").Value.String())
	if err != nil {
		return 0, fmt.Errorf("reading --now, %w", err)
	}
	if length < time.Minute || length > maxUrgency {
		return 0, fmt.Errorf("--now takes from 1m to 7d, and is %s by default", defaultUrgency)
	}
	return length, nil
}

// makeUrgent never shortens an urgency, which someone else may be counting on.
func (r *amiRequest) makeUrgent(now time.Time) {
	if r.urgentFor == 0 {
		return
	}
	end := fmt.Sprintf("To end that sooner: kubectl annotate amipolicy %s %s-", r.policy.Name, apis.UrgentUntilAnnotationKey)
	until := now.Add(r.urgentFor)
	if already, _ := apis.UrgentUntil(r.policy, now); already.After(until) {
		r.note("The policy is already urgent until %s, which is later, and stays so. %s", words.Time(already), end)
		return
	}
	metav1.SetMetaDataAnnotation(&r.policy.ObjectMeta, apis.UrgentUntilAnnotationKey, words.Time(until))
	r.note("The policy is urgent until %s: no window or freeze delays its replacements, and budgets still apply. %s", words.Time(until), end)
}

// forecast says what an edit will do, as far as the user may read the cluster.
func (s *session) forecast(ctx context.Context, kube client.Client, verb string, r *amiRequest) {
	ctx, cancel := context.WithTimeout(ctx, forecastTimeout)
	defer cancel()
	hurry := r.command(verb) + lo.Ternary(r.reason == "", "", " --reason "+words.Shell(r.reason)) + " --now"
	writeForecast(s.Out, s.partialSnapshot(ctx, kube).Forecast(r.policy, r.shifts), hurry)
}

func writeForecast(out io.Writer, f inspect.Forecast, hurry string) {
	switch {
	case len(f.Moves) > 0:
		writeMoves(out, "", f.Moves)
	case len(f.Unknown) > 0:
		fmt.Fprintln(out, "No node is known to move.")
	default:
		fmt.Fprintln(out, "No node moves.")
	}
	writeFindings(out, "Delayed by:", f.Delays)
	if len(f.Delays) > 0 {
		fmt.Fprintln(out, "  To go ahead outside these windows:", printable(hurry))
	}
	writeFindings(out, "Blocked, even with --now, by:", f.Blocks)
	writeFindings(out, "Cannot go back:", f.Stuck)
	writeFindings(out, "Cannot tell:", f.Unknown)
	fmt.Fprintln(out)
}
