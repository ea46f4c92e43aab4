package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func newTurndownCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "turndown",
		Short: "Wake a TurndownSchedule, put it to sleep, or list its nights",
		Example: `  kubectl karpenter turndown wake --for 2h
  kubectl karpenter turndown wake -n team-a --for 2h
  kubectl karpenter turndown sleep nights --until 2027-01-04T05:00:00-05:00
  kubectl karpenter turndown calendar`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	wake := newOverrideCommand(s, "wake", "Wake now, and stay awake until a time", v1alpha1.TurndownStateAwake)
	wake.Long += " It never shortens an earlier wake; cancel that first.\n\n" +
		"With -n it sets the annotation awake-until on that Namespace instead, or on deployment/NAME in it. " +
		"That needs no cluster-wide right, and works where a schedule's keepAwake selects the namespace."
	wake.Use = strings.Replace(wake.Use, "[SCHEDULE]", "[SCHEDULE | -n NAMESPACE [deployment/NAME]]", 1)
	command.AddCommand(newOverrideCommand(s, "sleep", "Go to sleep now, and stay asleep until a time", v1alpha1.TurndownStateAsleep), wake, newCalendarCommand(s))
	return command
}

func newOverrideCommand(s *session, verb, short string, state v1alpha1.TurndownState) *cobra.Command {
	var until, length string
	var cancel bool
	command := &cobra.Command{
		Use:   verb + " [SCHEDULE] (--until TIME | --for DURATION | --cancel)",
		Short: short,
		Long:  short + ". It sets spec.override. SCHEDULE may be left out if there is only one.",
		Args:  cobra.MaximumNArgs(1),

		ValidArgsFunction: s.completeNames(func() client.ObjectList { return &v1alpha1.TurndownScheduleList{} }),
		RunE: func(command *cobra.Command, args []string) (err error) {
			var end time.Time
			if !cancel {
				end, err = overrideEnd(until, length, s.clock.Now())
			} else if until+length != "" {
				err = errors.New("--cancel takes neither --until nor --for; cancel first, and then give the new time")
			}
			if err != nil {
				return err
			}
			// The context's namespace does not count: an operator who leaves -n out means the whole schedule.
			namespace, _ := command.Flags().GetString("namespace")
			return s.steerSchedule(command.Context(), namespace, lo.FirstOrEmpty(args), state, end)
		},
	}
	command.Flags().StringVar(&until, "until", "", "When the schedule decides again, as a time with a zone")
	command.Flags().StringVar(&length, "for", "", "How long until the schedule decides again, such as 90m, 4h or 3d")
	command.Flags().BoolVar(&cancel, "cancel", false, "Withdraw an earlier "+verb)
	s.addConfirmFlag(command)
	return command
}

// steerSchedule cancels if end is zero.
func (s *session) steerSchedule(ctx context.Context, namespace, name string, state v1alpha1.TurndownState, end time.Time) error {
	kubeClient, err := s.connect()
	if err != nil {
		return err
	}
	_, isDeployment := deploymentIn(name)
	switch {
	case state == v1alpha1.TurndownStateAwake && namespace != "":
		return s.requestWake(ctx, kubeClient, namespace, name, end)
	case isDeployment:
		return fmt.Errorf("a Deployment can only ask to stay awake, and needs its namespace: turndown wake -n NAMESPACE %s", name)
	case namespace != "":
		s.warn("-n has no effect here: the whole schedule sleeps. To withdraw a namespace's request, use turndown wake --cancel -n " + namespace)
	}
	return s.overrideSchedule(ctx, kubeClient, name, state, end)
}

func overrideEnd(until, length string, now time.Time) (time.Time, error) {
	var end time.Time
	switch {
	case (until == "") == (length == ""):
		return end, errors.New("say when the override ends with one of --until and --for, like --for 2h")
	case until != "":
		var err error
		if end, err = apis.ParseTime(until); err != nil {
			return end, fmt.Errorf("reading --until, %w", err)
		}
	default:
		duration, err := apis.ParseDuration(length)
		if err != nil {
			return end, fmt.Errorf("reading --for, %w", err)
		}
		end = now.Add(duration)
	}
	if end = lo.Earliest(end, kube.LastTime).UTC().Truncate(time.Second); !end.After(now) {
		return end, fmt.Errorf("an override that ends at %s would do nothing; give a time in the future", end.Format(time.RFC3339))
	}
	return end, nil
}

func findSchedule(ctx context.Context, kubeClient client.Reader, name string) (*v1alpha1.TurndownSchedule, error) {
	list := &v1alpha1.TurndownScheduleList{}
	if err := kubeClient.List(ctx, list); err != nil {
		return nil, fmt.Errorf("listing turndownschedules, %w", err)
	}
	// kubectl get -o name prints TYPE/NAME.
	if kind, bare, found := strings.Cut(name, "/"); found && strings.HasPrefix(strings.ToLower(kind), "turndownschedule") {
		name = bare
	}
	for i := range list.Items {
		if list.Items[i].Name == name || (name == "" && len(list.Items) == 1) {
			return &list.Items[i], nil
		}
	}
	names := strings.Join(lo.Map(list.Items, func(schedule v1alpha1.TurndownSchedule, _ int) string { return schedule.Name }), ", ")
	switch {
	case names == "":
		return nil, errors.New("there is no TurndownSchedule; create one first")
	case name == "":
		return nil, fmt.Errorf("there are several TurndownSchedules; name one of %s", names)
	default:
		return nil, fmt.Errorf("there is no TurndownSchedule %q; name one of %s", name, names)
	}
}

// findSchedules returns the named schedule, or all of them if the name is empty.
func findSchedules(ctx context.Context, kubeClient client.Reader, name string) ([]*v1alpha1.TurndownSchedule, error) {
	if name != "" {
		schedule, err := findSchedule(ctx, kubeClient, name)
		return []*v1alpha1.TurndownSchedule{schedule}, err
	}
	var schedules []*v1alpha1.TurndownSchedule
	if err := listInto(ctx, kubeClient, &v1alpha1.TurndownScheduleList{}, &schedules); err != nil {
		return nil, fmt.Errorf("listing turndownschedules, %w", err)
	}
	return schedules, nil
}
