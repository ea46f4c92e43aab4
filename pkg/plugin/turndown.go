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

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

func newTurndownCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "turndown",
		Short: "Override a TurndownSchedule for a while",
		Example: `  kubectl karpenter turndown wake --for 2h
  kubectl karpenter turndown sleep nights --until 2027-01-04T05:00:00-05:00`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		newOverrideCommand(s, "sleep", "Go to sleep now, and stay asleep until a time", v1alpha1.TurndownStateAsleep),
		newOverrideCommand(s, "wake", "Wake now, and stay awake until a time", v1alpha1.TurndownStateAwake),
	)
	return command
}

func newOverrideCommand(s *session, verb, short string, state v1alpha1.TurndownState) *cobra.Command {
	var until, length string
	command := &cobra.Command{
		Use:   verb + " [SCHEDULE] (--until TIME | --for DURATION)",
		Short: short,
		Long:  short + ". It sets spec.override. SCHEDULE may be left out if there is only one.",
		Args:  cobra.MaximumNArgs(1),

		ValidArgsFunction: s.completeNames(func() client.ObjectList { return &v1alpha1.TurndownScheduleList{} }),
		RunE: func(command *cobra.Command, args []string) error {
			end, err := overrideEnd(until, length, s.clock.Now())
			if err != nil {
				return err
			}
			override := v1alpha1.TurndownOverride{State: state, Until: v1alpha1.Time(end.Format(time.RFC3339))}
			return s.overrideSchedule(command.Context(), lo.FirstOrEmpty(args), override)
		},
	}
	command.Flags().StringVar(&until, "until", "", "When the schedule decides again, as a time with a zone")
	command.Flags().StringVar(&length, "for", "", "How long until the schedule decides again, such as 90m, 4h or 3d")
	return command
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
	if end = end.UTC().Truncate(time.Second); !end.After(now) {
		return end, fmt.Errorf("an override that ends at %s would do nothing; give a time in the future", end.Format(time.RFC3339))
	}
	return end, nil
}

func (s *session) overrideSchedule(ctx context.Context, name string, override v1alpha1.TurndownOverride) error {
	kubeClient, err := s.connect()
	if err != nil {
		return err
	}
	stored, err := findSchedule(ctx, kubeClient, name)
	if err != nil {
		return err
	}
	// Only an edit ends a wake by hand, and the same override again is none.
	if override.State == v1alpha1.TurndownStateAsleep && stored.Status.WokenEarlyUntil != nil &&
		stored.Status.ObservedGeneration == stored.Generation && lo.FromPtr(stored.Spec.Override) == override {
		return fmt.Errorf("turndownschedule/%s has that override already, and was woken from AWS since; give a different time", stored.Name)
	}
	schedule := stored.DeepCopy()
	schedule.Spec.Override = &override
	timetable, err := turndown.NewTimetable(schedule.Spec, s.clock.Now())
	if err != nil {
		return fmt.Errorf("turndownschedule/%s is invalid, and stays awake until it is fixed; %w", schedule.Name, err)
	}
	if err := kubeClient.Patch(ctx, schedule, client.MergeFrom(stored)); err != nil {
		return fmt.Errorf("patching turndownschedule/%s, %w", schedule.Name, err)
	}
	s.warn(specOwnerWarnings("turndownschedule", stored, stored.Spec, schedule.Spec)...)
	// The schedule itself may carry on in the same state when the override ends.
	fmt.Fprintf(s.Out, "turndownschedule/%s will be %s until %s\n",
		schedule.Name, strings.ToLower(string(override.State)), timetable.Next(s.clock.Now()).Format(time.RFC3339))
	s.explainOverride(schedule)
	return nil
}

// explainOverride says what stands between the override and its effect.
func (s *session) explainOverride(schedule *v1alpha1.TurndownSchedule) {
	sleeping := schedule.Spec.Override.State == v1alpha1.TurndownStateAsleep
	inAWSHands := lo.SomeBy(schedule.Status.NodeGroups, func(group v1alpha1.SleepingNodeGroup) bool { return group.WakeActionAt != nil })
	switch {
	case inAWSHands && !sleeping:
		fmt.Fprintln(s.Out, "If the controller's node has gone, nothing reads that. To bring the nodes back, run:")
		for _, command := range schedule.Status.WakeCommands {
			fmt.Fprintln(s.Out, "  "+printable(command))
		}
	case schedule.Status.HandedOverAt != nil:
		fmt.Fprintln(s.Out, "Its last nodes have gone, so AWS still brings them back at the time that it was given. The controller then reads the override.")
	case sleeping && schedule.Spec.DryRun:
		fmt.Fprintln(s.ErrOut, "warning: spec.dryRun is set, so nothing sleeps")
	case sleeping && schedule.Spec.Controller == v1alpha1.TurndownModeSleep:
		fmt.Fprintln(s.Out, "The controller sleeps too. To wake sooner you will need the AWS commands in status.wakeCommands.")
	}
	for _, condition := range schedule.Status.Conditions {
		if condition.Type == "Ready" && condition.IsFalse() {
			fmt.Fprintf(s.ErrOut, "warning: it is not Ready (%s): %s\n", printable(condition.Reason), printable(condition.Message))
		}
	}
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
		return nil, errors.New("there is no TurndownSchedule to override; create one first")
	case name == "":
		return nil, fmt.Errorf("there are several TurndownSchedules; name one of %s", names)
	default:
		return nil, fmt.Errorf("there is no TurndownSchedule %q; name one of %s", name, names)
	}
}
