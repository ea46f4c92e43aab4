// Package grouprecord keeps the part of a NodeGroupBinding's status whose loss would cost instances, in a form that is
// stored on the binding's EC2NodeClass. It does no I/O.
package grouprecord

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	// maxMessageRunes leaves room for hundreds of groups in the 256 KiB that an object's annotations share.
	maxMessageRunes = 200
	// keptFor is how long the record of a deleted binding is sure to stay.
	keptFor = 90 * 24 * time.Hour
)

// Record changes a few times in a roll, and never for a single instance, since each write wakes upstream's controllers.
// So it has no drains: they are found again in AWS, and only get more time.
type Record struct {
	// Spec is a digest of the spec. A binding that comes back with another one counts as edited, which ends a back-off.
	Spec         string                      `json:"spec"`
	DeletedAt    *metav1.Time                `json:"deletedAt,omitempty"`
	DriftRequest *v1alpha1.GroupDriftRequest `json:"driftRequest,omitempty"`
	RejectedAMIs []v1alpha1.RejectedAMI      `json:"rejectedAMIs,omitempty"`
	RetriedAMIs  []string                    `json:"retriedAMIs,omitempty"`
	// Healthy is the workloads' baseline. Crash loops are left out: pods show them again, and only get more time.
	Healthy string  `json:"healthy,omitempty"`
	Groups  []group `json:"groups,omitempty"`
}

type group struct {
	v1alpha1.NodeGroupReference `json:",inline"`

	CurrentAMI      string                 `json:"currentAMI,omitempty"`
	LastGoodAMI     string                 `json:"lastGoodAMI,omitempty"`
	EarlierGoodAMIs []string               `json:"earlierGoodAMIs,omitempty"`
	LaunchHook      bool                   `json:"launchHook,omitempty"`
	TerminationHook bool                   `json:"terminationHook,omitempty"`
	Change          *v1alpha1.ImageChange  `json:"change,omitempty"`
	Roll            *v1alpha1.GroupRoll    `json:"roll,omitempty"`
	Failure         *v1alpha1.RollFailure  `json:"failure,omitempty"`
	LastUpdate      *v1alpha1.UpdateTiming `json:"lastUpdate,omitempty"`
}

// New returns the record of a status that the binding has, or is about to have.
func New(binding *v1alpha1.NodeGroupBinding, status v1alpha1.NodeGroupBindingStatus) Record {
	status = *status.DeepCopy()
	for i := range status.RejectedAMIs {
		rejection := &status.RejectedAMIs[i]
		shorten(&rejection.Message)
		if !rejection.Provisional {
			rejection.Workloads = nil
		}
	}
	return Record{
		Spec: specDigest(binding), DeletedAt: binding.DeletionTimestamp, DriftRequest: status.DriftRequest, RejectedAMIs: status.RejectedAMIs,
		RetriedAMIs: status.RetriedAMIs, Healthy: lo.FromPtr(status.Workloads).Healthy,
		Groups: lo.Map(status.Groups, func(s v1alpha1.NodeGroupStatus, _ int) group { return newGroup(s) }),
	}
}

func newGroup(s v1alpha1.NodeGroupStatus) group {
	if s.Change != nil {
		s.Change = &v1alpha1.ImageChange{AMI: s.Change.AMI, TakenBack: s.Change.TakenBack, Reversions: s.Change.Reversions, UsualConditions: s.Change.UsualConditions}
	}
	if s.Failure != nil {
		shorten(&s.Failure.Message)
	}
	return group{
		NodeGroupReference: s.NodeGroupReference, CurrentAMI: s.CurrentAMI, LastGoodAMI: s.LastGoodAMI, EarlierGoodAMIs: s.EarlierGoodAMIs,
		LaunchHook: s.LaunchHook, TerminationHook: s.TerminationHook != "", Change: s.Change, Roll: s.Roll, Failure: s.Failure, LastUpdate: s.LastUpdate,
	}
}

// Status is what a binding that has no status resumes from.
func (r Record) Status(binding *v1alpha1.NodeGroupBinding) v1alpha1.NodeGroupBindingStatus {
	status := v1alpha1.NodeGroupBindingStatus{DriftRequest: r.DriftRequest, RejectedAMIs: r.RejectedAMIs, RetriedAMIs: r.RetriedAMIs}
	if r.Healthy != "" {
		status.Workloads = &v1alpha1.WorkloadMemory{Healthy: r.Healthy}
	}
	if r.Spec == specDigest(binding) {
		status.ObservedGeneration = binding.Generation
	}
	for _, g := range r.Groups {
		status.Groups = append(status.Groups, v1alpha1.NodeGroupStatus{
			NodeGroupReference: g.NodeGroupReference, CurrentAMI: g.CurrentAMI, LastGoodAMI: g.LastGoodAMI, EarlierGoodAMIs: g.EarlierGoodAMIs,
			LaunchHook: g.LaunchHook, Change: g.Change, Roll: g.Roll, Failure: g.Failure, LastUpdate: g.LastUpdate,
			// Someone may have removed the hook by hand in the meantime, so it is put on again.
			TerminationHook: lo.Ternary(g.TerminationHook, v1alpha1.HookInstalling, ""),
		})
	}
	return *status.DeepCopy()
}

// Expired reports whether the binding was deleted so long ago that its record may go.
func (r Record) Expired(now time.Time) bool {
	return r.DeletedAt != nil && now.Sub(r.DeletedAt.Time) > keptFor
}

func shorten(message *string) { *message = lo.Ellipsis(*message, maxMessageRunes) }

func specDigest(binding *v1alpha1.NodeGroupBinding) string {
	spec, _ := json.Marshal(binding.Spec) // It came from JSON.
	return digest(spec)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
