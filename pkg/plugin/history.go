package plugin

import (
	"fmt"
	"io"
	"path"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
)

func newHistoryCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:               "history [CLASS]",
		Short:             "Show what an EC2NodeClass's nodes have been launched from, and what became of it",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: s.completeNames(func() client.ObjectList { return &awsv1.EC2NodeClassList{} }),
	}
	format := addOutputFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		kube, err := s.connect()
		if err != nil {
			return err
		}
		revisions, err := listRevisions(command.Context(), kube)
		if err != nil {
			return err
		}
		if len(args) > 0 {
			class := path.Base(strings.TrimSpace(args[0]))
			revisions = lo.Filter(revisions, func(stored *v1alpha1.NodeClassRevision, _ int) bool { return stored.Spec.NodeClass == class })
			if len(revisions) == 0 {
				return fmt.Errorf("no EC2NodeClass called %.253q has revisions; only a class that an AMIPolicy governs gets them, and kubectl karpenter history shows them all", args[0])
			}
		}
		return writeAs(s.Out, *format, inspect.History(revisions), writeHistory)
	}
	return command
}

func writeHistory(out io.Writer, history []inspect.HistoryEntry) {
	if len(history) == 0 {
		fmt.Fprintln(out, "There are no revisions. Only a class that an AMIPolicy governs gets them.")
	}
	line := func(format string, args ...any) { fmt.Fprintln(out, printable(fmt.Sprintf(format, args...))) }
	for i, entry := range history {
		if i > 0 {
			fmt.Fprintln(out)
		}
		line("%s: %s%s", entry.Revision, entry.State, lo.Ternary(entry.InUse, ", in use", ""))
		line("  EC2NodeClass %s, release %s", entry.NodeClass, entry.Release)
		if len(entry.Changes) > 0 {
			line("  Changed since %s: %s", entry.Before, strings.Join(entry.Changes, ", "))
		}
		if entry.Rejected != "" {
			line("  Rejected: %s", entry.Rejected)
		}
		width := lo.Max(lo.Map(entry.Timeline, func(event v1alpha1.RevisionEvent, _ int) int { return len(event.Reason) }))
		for _, event := range entry.Timeline {
			line("  %s  %-*s  %s", words.Time(event.Time.Time), width, event.Reason, event.Message)
		}
	}
}
