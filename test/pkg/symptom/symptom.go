// Package symptom describes what goes wrong on a simulated node, and writes the pod statuses that a real kubelet would.
package symptom

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Kind is one way for a pod to fail.
type Kind string

// These strike a pod at any time.
const (
	// Crash exits with 1 and is restarted, with the kubelet's back-off. A pod that is never restarted fails.
	Crash Kind = "crash"
	// OOM is Crash with the reason OOMKilled.
	OOM Kind = "oom"
	// JobFailure is Crash for the pods of Jobs alone.
	JobFailure Kind = "job-failure"
	// Unready runs and is not Ready, as though it had a readiness probe that fails.
	Unready Kind = "unready"
	// Evicted is ended by the kubelet for lack of memory. Critical pods are spared.
	Evicted Kind = "evicted"
)

// These strike a pod as it starts, and leave a running one alone.
const (
	// NoNetwork stays in ContainerCreating without a sandbox, as when the CNI fails.
	NoNetwork Kind = "no-network"
	// StartError cannot be started by the runtime: RunContainerError, and then CrashLoopBackOff.
	StartError Kind = "start-error"
	// CreateError waits with CreateContainerError.
	CreateError Kind = "create-error"
	// InitCrash is Crash for the first init container, if there is one.
	InitCrash Kind = "init-crash"
	// ImagePull waits with ImagePullBackOff.
	ImagePull Kind = "image-pull"
	// ConfigError waits with CreateContainerConfigError, as for a missing ConfigMap.
	ConfigError Kind = "config-error"
	// SlowStart takes as long as its startup probe allows, if it has one.
	SlowStart Kind = "slow-start"
)

var atStart = []Kind{NoNetwork, StartError, CreateError, InitCrash, ImagePull, ConfigError, SlowStart}

// Kinds lists every kind.
func Kinds() []Kind {
	return append([]Kind{Crash, OOM, JobFailure, Unready, Evicted}, atStart...)
}

// Rule gives a symptom to the pods and nodes that match all that it selects by. Without selectors it matches all.
type Rule struct {
	// Pods is what happens to the pods.
	Pods Kind
	// Conditions are set on the nodes, and take the opposite status once the rule is gone.
	Conditions map[corev1.NodeConditionType]corev1.ConditionStatus
	// After is how long all is well after a pod starts or, for Conditions, after a node joins.
	After time.Duration
	// RunsFor is how long a crashing container runs, and is Ready, each time. By default it is never seen running.
	RunsFor time.Duration

	// ImageIDs, UserData (a substring) and NodeName select nodes.
	ImageIDs           []string
	UserData, NodeName string
	// Namespace, Labels and ContainerImage (a substring) select pods. Only containers with that image are struck.
	Namespace      string
	Labels         map[string]string
	ContainerImage string
}

// Node is what a rule can know about a node.
type Node struct {
	Name, ImageID string
	UserData      []byte
}

// Validate refuses a rule that could not do what it says.
func (r Rule) Validate() error {
	switch {
	case r.Pods == "" && len(r.Conditions) == 0:
		return errors.New("the rule has no effect; give it a symptom for pods, or a node condition")
	case r.Pods != "" && !slices.Contains(Kinds(), r.Pods):
		return fmt.Errorf("there is no symptom %q, only %v", r.Pods, Kinds())
	case r.After > 0 && slices.Contains(atStart, r.Pods):
		return fmt.Errorf("%s happens as a pod starts, so it cannot be delayed; remove the delay", r.Pods)
	case r.Pods == "" && (r.Namespace != "" || len(r.Labels) > 0 || r.ContainerImage != ""):
		return errors.New("the rule selects pods, but has no symptom for them; add one")
	}
	return r.validateConditions()
}

func (r Rule) validateConditions() error {
	for conditionType, status := range r.Conditions {
		if conditionType == "" || conditionType == corev1.NodeReady {
			return fmt.Errorf("a rule cannot set the node condition %q; name another, such as KernelReady", conditionType)
		}
		if status != corev1.ConditionTrue && status != corev1.ConditionFalse {
			return fmt.Errorf("the node condition %s is given as %q; write True or False", conditionType, status)
		}
	}
	return nil
}

// MatchesNode reports whether the rule applies on a node.
func (r Rule) MatchesNode(node Node) bool {
	return (len(r.ImageIDs) == 0 || slices.Contains(r.ImageIDs, node.ImageID)) &&
		(r.NodeName == "" || r.NodeName == node.Name) && bytes.Contains(node.UserData, []byte(r.UserData))
}

// MatchesPod reports whether the rule has a symptom for a pod on a node that it matches.
func (r Rule) MatchesPod(pod *corev1.Pod) bool {
	containers := lo.Ternary(r.Pods == InitCrash, pod.Spec.InitContainers, pod.Spec.Containers)
	return r.Pods != "" && !r.spares(pod) && (r.Namespace == "" || r.Namespace == pod.Namespace) &&
		labels.SelectorFromSet(r.Labels).Matches(labels.Set(pod.Labels)) && slices.ContainsFunc(containers, r.strikes)
}

func (r Rule) spares(pod *corev1.Pod) bool {
	const criticalPriority = 2_000_000_000
	if r.Pods == JobFailure {
		return len(pod.OwnerReferences) == 0 || pod.OwnerReferences[0].Kind != "Job"
	}
	return r.Pods == Evicted && lo.FromPtr(pod.Spec.Priority) >= criticalPriority
}

func (r Rule) strikes(container corev1.Container) bool {
	return strings.Contains(container.Image, r.ContainerImage)
}
