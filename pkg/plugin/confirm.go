package plugin

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// defaultConfirmTimeout allows for a change of leader.
	defaultConfirmTimeout = 30 * time.Second
	confirmPollInterval   = 200 * time.Millisecond
)

func (s *session) addConfirmFlag(command *cobra.Command) {
	command.Flags().DurationVar(&s.confirmTimeout, "timeout", s.confirmTimeout, "How long to wait for the controller to confirm the edit; 0 only saves it")
}

// awaitConfirmation reads an edited object until its status shows the edit, so that a verb reports nothing that has not happened.
func awaitConfirmation[T any, P interface {
	*T
	client.Object
}](ctx context.Context, s *session, kube client.Reader, kind string, edited P, confirmed func(current P) bool) error {
	for deadline := s.clock.Now().Add(s.confirmTimeout); s.confirmTimeout > 0; s.clock.Sleep(confirmPollInterval) {
		current := P(new(T))
		if err := kube.Get(ctx, client.ObjectKeyFromObject(edited), current); err != nil {
			return fmt.Errorf("the edit to %s/%s is saved, but its effect could not be read, %w", kind, edited.GetName(), err)
		}
		if confirmed(current) {
			break
		}
		if !s.clock.Now().Before(deadline) {
			return fmt.Errorf("the edit to %s/%s is saved, but the controller has not confirmed it within %s, so it may have had no effect yet; run kubectl karpenter doctor",
				kind, edited.GetName(), s.confirmTimeout)
		}
	}
	return nil
}
