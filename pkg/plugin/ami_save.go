package plugin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// amiEdit is a request that a verb has carried out in memory, and the objects as they are stored.
type amiEdit struct {
	amiRequest
	verb            amiVerb
	outcome         string
	storedPolicy    *v1alpha1.AMIPolicy
	storedRevisions []*v1alpha1.NodeClassRevision
	// annotated are the revisions whose rejected annotation has been added or removed.
	annotated []*v1alpha1.NodeClassRevision
}

// editAMIPolicy starts again after a conflict, because a patch replaces a whole list.
func (s *session) editAMIPolicy(ctx context.Context, name string, verb amiVerb, request amiRequest) error {
	kube, err := s.connect()
	if err != nil {
		return err
	}
	forecastDue := verb.movesNodes
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		e, err := readAMIEdit(ctx, kube, name, verb, request)
		if err != nil {
			return err
		}
		if e.outcome, err = verb.edit(&e.amiRequest); err != nil {
			return err
		}
		// The conflict may be the controller's own rollback, after which the verb would choose a good release.
		request.release = e.release
		e.makeUrgent(s.clock.Now())
		if forecastDue {
			s.forecast(ctx, kube, verb.name(), &e.amiRequest)
			forecastDue = false
		}
		return s.saveAMIEdit(ctx, kube, e)
	})
}

func readAMIEdit(ctx context.Context, kube client.Reader, name string, verb amiVerb, request amiRequest) (*amiEdit, error) {
	policy, err := getAMIPolicy(ctx, kube, name)
	if err != nil {
		return nil, err
	}
	e := &amiEdit{amiRequest: request, verb: verb, storedPolicy: policy}
	e.policy = policy.DeepCopy()
	all, err := listRevisions(ctx, kube)
	e.revisionsErr = err
	for _, stored := range all {
		if slices.ContainsFunc(policy.Status.NodeClasses, func(rollout v1alpha1.Rollout) bool { return rollout.Name == stored.Spec.NodeClass }) {
			e.storedRevisions, e.revisions = append(e.storedRevisions, stored), append(e.revisions, stored.DeepCopy())
		}
	}
	return e, nil
}

// saveAMIEdit writes a spec first, since only that can conflict. It writes an urgency alone last,
// since without the rejection it would hurry the bad release along.
func (s *session) saveAMIEdit(ctx context.Context, kube client.Client, e *amiEdit) error {
	specEdited := !equality.Semantic.DeepEqual(e.policy.Spec, e.storedPolicy.Spec)
	if specEdited {
		e.warnings = append(e.warnings, specOwnerWarnings("amipolicy", e.storedPolicy, e.storedPolicy.Spec, e.policy.Spec)...)
		if err := kube.Patch(ctx, e.policy, client.MergeFromWithOptions(e.storedPolicy, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("editing AMIPolicy %s, %w", e.policy.Name, err)
		}
	}
	if err := s.saveRevisions(ctx, kube, e); err != nil {
		// A rollback has always needed only the right to patch the policy.
		if e.verb.name() != "rollback" {
			return fmt.Errorf("%w%s", err, lo.Ternary(specEdited, "; the policy's spec has been edited", ""))
		}
		e.warn("only spec.blocked keeps %s out, and a forced apply from Git would erase that: %s", e.release, err)
		e.notes = slices.DeleteFunc(e.notes, func(note string) bool { return note == e.undoBothNote() })
	}
	if !maps.Equal(e.policy.Annotations, e.storedPolicy.Annotations) && e.urgentFor > 0 {
		e.warnings = append(e.warnings, annotationOwnerWarnings("amipolicy", e.storedPolicy, apis.UrgentUntilAnnotationKey)...)
		if !specEdited {
			if err := kube.Patch(ctx, e.policy, client.MergeFrom(e.storedPolicy)); err != nil {
				return fmt.Errorf("amipolicy/%s %s, but --now did not take effect, %w", e.policy.Name, e.outcome, err)
			}
		}
	}
	s.warn(e.warnings...)
	if err := awaitConfirmation(ctx, s, kube, "amipolicy", e.policy, e.confirmedBy); err != nil {
		return err
	}
	for _, line := range append([]string{"amipolicy/" + e.policy.Name + " " + e.outcome}, e.notes...) {
		fmt.Fprintln(s.Out, printable(line))
	}
	return nil
}

func (s *session) saveRevisions(ctx context.Context, kube client.Client, e *amiEdit) error {
	for i, edited := range e.revisions {
		stored := e.storedRevisions[i]
		if maps.Equal(edited.Annotations, stored.Annotations) {
			continue
		}
		rejected := lo.HasKey(edited.Annotations, apis.RejectedAnnotationKey)
		if err := kube.Patch(ctx, edited, client.MergeFrom(stored)); err != nil {
			return fmt.Errorf("annotating NodeClassRevision %s, %w", stored.Name, err)
		}
		e.annotated = append(e.annotated, edited)
		e.warnings = append(e.warnings, annotationOwnerWarnings("nodeclassrevision", stored, apis.RejectedAnnotationKey)...)
		fmt.Fprintln(s.Out, "nodeclassrevision/"+printable(stored.Name), lo.Ternary(rejected, "annotated as rejected", "is no longer annotated as rejected"))
	}
	return nil
}

// confirmedBy reports whether a policy's status answers the edit. An annotation adds no generation, so it goes by the effect.
func (e *amiEdit) confirmedBy(current *v1alpha1.AMIPolicy) bool {
	answer := amiRequest{policy: current}
	return current.Status.ObservedGeneration >= e.policy.Generation && lo.EveryBy(e.annotated, func(edited *v1alpha1.NodeClassRevision) bool {
		rejection, rejected := lo.Find(answer.rejections(), func(rejection v1alpha1.Rejection) bool { return rejection.Revision == edited.Name })
		if !lo.HasKey(edited.Annotations, apis.RejectedAnnotationKey) {
			return rejection.Reason != v1alpha1.RejectionManual
		}
		return rejected || !lo.SomeBy(answer.releases(), func(known v1alpha1.Release) bool { return known.Revision == edited.Name })
	})
}
