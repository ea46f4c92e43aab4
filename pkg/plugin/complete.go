package plugin

import (
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// completeNames completes an argument with the names of one kind. A shell has no use for an error, so it offers nothing then.
func (s *session) completeNames(newList func() client.ObjectList) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var objects []client.Object
		if kube, err := s.connect(); err == nil {
			_ = listInto(command.Context(), kube, newList(), &objects)
		}
		return lo.FilterMap(objects, func(object client.Object, _ int) (cobra.Completion, bool) {
			return object.GetName(), strings.HasPrefix(object.GetName(), typed)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}
