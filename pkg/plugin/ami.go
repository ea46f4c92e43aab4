package plugin

import (
	"context"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const amiExamples = `  kubectl karpenter ami list
  kubectl karpenter ami approve default             # the release that waits for approval
  kubectl karpenter ami expedite default v20261201
  kubectl karpenter ami rollback default`

// amiVerb is one edit to the spec of an AMIPolicy.
type amiVerb struct {
	use, short string
	// minArgs and maxArgs count the policy's name.
	minArgs, maxArgs int
	forcible         bool
	// edit returns what it did, in words that follow the policy's name.
	edit func(*amiRequest) (string, error)
}

// amiRequest is a verb's arguments, and the policy to edit.
type amiRequest struct {
	policy *v1alpha1.AMIPolicy
	// release is empty if the verb should choose one.
	release  v1alpha1.ImagePattern
	force    bool
	warnings []string
}

func newAMICommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "ami",
		Short:   "See and steer the AMI releases of an AMIPolicy",
		Long:    "See and steer the AMI releases of an AMIPolicy.\n\nA RELEASE is a version such as v20261201, an image ID, or an image name in which * and ? are wildcards.",
		Example: amiExamples,
		// Without these, cobra answers a mistyped verb with the help and exit code 0.
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newAMIListCommand(s))
	for _, verb := range []amiVerb{
		{"approve POLICY [RELEASE]", "Let a release pass the Manual gate; by default the candidate", 1, 2, false, approveRelease},
		{"expedite POLICY [RELEASE]", "Skip the minimum age and the soaks; by default for the newest release on its way", 1, 2, false, expediteRelease},
		{"retry POLICY [RELEASE]", "Try a rejected release again; by default the last one rejected", 1, 2, false, retryRelease},
		{"block POLICY RELEASE", "Never launch a release, and roll it back wherever it runs", 2, 2, true, blockRelease},
		{"rollback POLICY [RELEASE]", "Block a release that is in service; by default the stable one", 1, 2, true, rollBackRelease},
		{"pause POLICY", "Stop releases advancing; rollbacks still happen", 1, 1, false, pauseReleases(true)},
		{"resume POLICY", "Let releases advance again", 1, 1, false, pauseReleases(false)},
	} {
		command.AddCommand(newAMIVerbCommand(s, verb))
	}
	return command
}

func newAMIVerbCommand(s *session, verb amiVerb) *cobra.Command {
	var request amiRequest
	command := &cobra.Command{
		Use: verb.use, Short: verb.short, ValidArgsFunction: s.completeAMIPolicy,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < verb.minArgs || len(args) > verb.maxArgs || lo.SomeBy(args, func(arg string) bool { return strings.TrimSpace(arg) == "" }) {
				return fmt.Errorf("write kubectl karpenter ami %s; kubectl karpenter ami list shows policies and releases", verb.use)
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			request.release = v1alpha1.ImagePattern(strings.TrimSpace(lo.NthOrEmpty(args, 1)))
			return s.editAMIPolicy(command.Context(), args[0], request, verb.edit)
		},
	}
	if verb.forcible {
		command.Flags().BoolVar(&request.force, "force", false, "Go ahead even if a class is left with no release to launch")
	}
	return command
}

// editAMIPolicy locks optimistically, because a patch replaces a whole list.
func (s *session) editAMIPolicy(ctx context.Context, name string, template amiRequest, edit func(*amiRequest) (string, error)) error {
	kube, err := s.connect()
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := getAMIPolicy(ctx, kube, name)
		if err != nil {
			return err
		}
		request := template
		request.policy = stored.DeepCopy()
		outcome, err := edit(&request)
		if err != nil {
			return err
		}
		if err := kube.Patch(ctx, request.policy, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("editing AMIPolicy %s, %w", stored.Name, err)
		}
		for _, warning := range request.warnings {
			fmt.Fprintln(s.ErrOut, "warning:", printable(warning))
		}
		fmt.Fprintln(s.Out, printable("amipolicy/"+stored.Name+" "+outcome))
		return nil
	})
}

// getAMIPolicy also takes a name as kubectl get -o name prints it.
func getAMIPolicy(ctx context.Context, kube client.Reader, name string) (*v1alpha1.AMIPolicy, error) {
	name = strings.TrimSpace(name)
	if kind, rest, ok := strings.Cut(name, "/"); ok && strings.HasPrefix(strings.ToLower(kind), "amipolic") {
		name = rest
	}
	policy := &v1alpha1.AMIPolicy{}
	if err := kube.Get(ctx, client.ObjectKey{Name: name}, policy); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no AMIPolicy %q; the policy's name comes first, and kubectl karpenter ami list shows them", name)
	} else if err != nil {
		return nil, fmt.Errorf("getting AMIPolicy %s, %w", name, err)
	}
	return policy, nil
}

func (s *session) completeAMIPolicy(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return s.completeNames(func() client.ObjectList { return &v1alpha1.AMIPolicyList{} })(command, args, typed)
}
