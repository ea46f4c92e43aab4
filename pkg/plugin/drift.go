package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

const driftHelp = `Ask Karpenter to replace nodes, within disruption budgets, PodDisruptionBudgets and maintenance windows.

TYPE is node, nodeclaim, nodepool, ec2nodeclass or nodegroupbinding. The command sets the annotation
karpenter.sh/drift-requested. Each run is a new request, which takes the place of the object's last one.
EKS managed node groups cannot be drifted.

With --wait the exit code is 0 once the nodes are gone, 2 after --timeout, 3 if the request is withdrawn,
and 1 for any other failure. Interrupting the wait does not withdraw the request.`

const driftExamples = `  kubectl karpenter drift nodepool/default --wait
  kubectl karpenter drift -l topology.kubernetes.io/zone=us-west-2a --dry-run
  kubectl karpenter drift nodepools -l team=batch --at 2026-12-31T02:00:00Z
  kubectl karpenter drift nodepool/default --cancel`

// driftOptions are the flags of the verb, checked.
type driftOptions struct {
	// selector is nil without -l, and at is zero without --at.
	selector             labels.Selector
	at                   time.Time
	timeout              time.Duration
	cancel, wait, dryRun bool
	output               *outputFormat
}

// driftResult is what the verb did to one object.
type driftResult struct {
	Object string `json:"object"`
	// Value is the request that the object now carries, and Previous the one that it had.
	Value    string `json:"value,omitempty"`
	Previous string `json:"previous,omitempty"`
	Message  string `json:"message"`
	DryRun   bool   `json:"dryRun,omitempty"`
}

func newDriftCommand(s *session) *cobra.Command {
	var options driftOptions
	command := &cobra.Command{
		Use:               "drift (TYPE/NAME... | TYPE NAME... | [TYPE] -l SELECTOR)",
		Short:             "Replace nodes in an orderly way",
		Long:              driftHelp,
		Example:           driftExamples,
		ValidArgsFunction: s.completeDriftTargets,
		RunE: func(command *cobra.Command, args []string) error {
			if err := options.read(command.Flags()); err != nil {
				return err
			}
			return s.drift(command.Context(), args, options)
		},
	}
	flags := command.Flags()
	flags.StringP("selector", "l", "", "Select by label: Nodes, unless a TYPE is given")
	flags.String("at", "", "Replace what was created up to this time, once it has come; like 2026-12-31T02:00:00Z")
	flags.String("timeout", "", "Stop waiting after this long, like 30m; the default is no limit")
	flags.BoolVar(&options.cancel, "cancel", false, "Withdraw the request from nodes that are not yet being replaced")
	flags.BoolVar(&options.wait, "wait", false, "Show progress until the nodes are gone")
	flags.BoolVar(&options.dryRun, "dry-run", false, "Say what would be requested, and change nothing")
	options.output = addOutputFlag(command)
	return command
}

// read refuses an empty --at or -l. From an unset shell variable, they would otherwise mean "now" and "every node".
func (o *driftOptions) read(flags *pflag.FlagSet) error {
	var err error
	if at := flags.Lookup("at"); at.Changed {
		if o.at, err = apis.ParseTime(at.Value.String()); err != nil {
			return fmt.Errorf("--at: %w", err)
		} else if o.at.IsZero() {
			return fmt.Errorf("--at: %s is how an unset time prints; leave the flag out to replace nodes now", at.Value)
		}
	}
	if selector := flags.Lookup("selector"); selector.Changed {
		if o.selector, err = labels.Parse(selector.Value.String()); err != nil {
			return fmt.Errorf("-l: %w", err)
		} else if o.selector.Empty() {
			return errors.New("-l is empty; to replace every node of every NodePool, write -l karpenter.sh/nodepool")
		}
	}
	if timeout := flags.Lookup("timeout"); timeout.Changed {
		if o.timeout, err = apis.ParseDuration(timeout.Value.String()); err != nil {
			return fmt.Errorf("--timeout: %w", err)
		}
	}
	return o.checkCombination()
}

func (o *driftOptions) checkCombination() error {
	switch {
	case o.cancel && (o.wait || !o.at.IsZero()):
		return errors.New("--cancel takes effect at once; leave out --at and --wait")
	case o.dryRun && o.wait:
		return errors.New("--dry-run leaves nothing to wait for; leave out --wait")
	case o.timeout > 0 && !o.wait:
		return errors.New("--timeout limits --wait; add --wait")
	default:
		return nil
	}
}

func (s *session) drift(ctx context.Context, args []string, options driftOptions) error {
	references, err := parseDriftArgs(args, options.selector != nil)
	if err != nil {
		return err
	}
	kubeClient, err := s.connect()
	if err != nil {
		return err
	}
	// Everything is checked before anything is written, so that a mistake in one name replaces no node.
	targets, err := s.findDriftTargets(ctx, kubeClient, references, options)
	if err != nil {
		return err
	}
	results, err := s.annotateDriftTargets(ctx, kubeClient, targets, options)
	if err := errors.Join(err, writeAs(s.Out, *options.output, results, writeDriftResults)); err != nil || !options.wait {
		return err
	}
	// Progress is kept out of output that a program reads.
	return s.awaitDrift(ctx, kubeClient, targets, options.timeout, lo.Ternary(*options.output == "", s.Out, s.ErrOut))
}

// annotateDriftTargets stops at a failure, and returns what it had done by then.
func (s *session) annotateDriftTargets(ctx context.Context, kubeClient client.Client, targets []driftTarget, options driftOptions) ([]driftResult, error) {
	now := s.clock.Now()
	// Text is dated by the controller, so this machine's clock does not decide which nodes go.
	value := "requested " + now.UTC().Format(time.RFC3339)
	if !options.at.IsZero() {
		value = options.at.Format(time.RFC3339Nano)
	}
	results := []driftResult{}
	for _, target := range targets {
		result := driftResult{Object: target.String(), Previous: target.request(), DryRun: options.dryRun}
		var err error
		if options.cancel {
			result.Message, err = withdrawDrift(ctx, kubeClient, target, options.dryRun)
		} else {
			result.Value, result.Message = value, target.describeRequest(options.at, now)
			err = patchAnnotations(ctx, kubeClient, target.driftReference, map[string]*string{apis.DriftRequestedAnnotationKey: &value}, options.dryRun)
		}
		// Nodes come and go, and one that went after it was listed must not cost the rest their request.
		if apierrors.IsNotFound(err) && target.kind.isOneNode() {
			result.Value, result.Message = "", "already gone"
		} else if err != nil {
			return results, fmt.Errorf("annotating %s, %w", target, err)
		}
		s.warn(target.warnings...)
		results = append(results, result)
	}
	return results, nil
}

// withdrawDrift clears both halves of a node: either may carry the request, and a Node inherits its NodeClaim's when it joins.
func withdrawDrift(ctx context.Context, kubeClient client.Client, target driftTarget, dryRun bool) (string, error) {
	removal := map[string]*string{apis.DriftRequestedAnnotationKey: nil, apis.VoluntaryDisruptionAnnotationKey: nil}
	message := "has no request of its own"
	for _, half := range target.halves() {
		object, err := half.get(ctx, kubeClient)
		if client.IgnoreNotFound(err) != nil {
			return "", err
		}
		if len(lo.PickByKeys(object.Annotations, lo.Keys(removal))) == 0 {
			continue
		}
		if err := patchAnnotations(ctx, kubeClient, half, removal, dryRun); client.IgnoreNotFound(err) != nil {
			return "", err
		}
		message = "request withdrawn"
	}
	return strings.Join(append([]string{message}, target.outlastingCancel(ctx, kubeClient)...), "; "), nil
}

// patchAnnotations names only the keys that it changes. A nil value removes one.
func patchAnnotations(ctx context.Context, kubeClient client.Client, reference driftReference, annotations map[string]*string, dryRun bool) error {
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": annotations}})
	if err != nil {
		return err
	}
	var options []client.PatchOption
	if dryRun {
		options = append(options, client.DryRunAll)
	}
	return kubeClient.Patch(ctx, reference.stub(), client.RawPatch(types.MergePatchType, patch), options...)
}

func writeDriftResults(out io.Writer, results []driftResult) {
	for _, result := range results {
		line := result.Object + ": " + result.Message
		if result.Value != "" && result.Previous != "" && result.Previous != result.Value {
			line += fmt.Sprintf(", in place of the request %.64q", result.Previous)
		}
		fmt.Fprintln(out, printable(line+lo.Ternary(result.DryRun, " (dry run)", "")))
	}
}
