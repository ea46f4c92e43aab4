package workloads

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const argoRolloutsHashLabelKey = "rollouts-pod-template-hash"

// identify returns the workload version of a pod, or false if the pod is not judged.
func identify(pod *corev1.Pod, rules Rules, seen Observation) (v1alpha1.WorkloadReference, bool) {
	// A pod that runs to completion may fail for its input. That covers Jobs, and every workflow engine.
	batch := pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	if batch || pod.DeletionTimestamp != nil || rules.IgnoreNamespaces.Has(pod.Namespace) || seen.IgnoredNamespaces.Has(pod.Namespace) || OptedOut(pod) {
		return v1alpha1.WorkloadReference{}, false
	}
	workload := workloadOf(pod)
	return workload, workload.Kind != "Job"
}

func workloadOf(pod *corev1.Pod) v1alpha1.WorkloadReference {
	reference := func(kind, name, version string) v1alpha1.WorkloadReference {
		return v1alpha1.WorkloadReference{Namespace: pod.Namespace, Kind: kind, Name: name, Version: version}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case owner == nil:
		return reference("Pod", pod.Name, imagesVersion(pod))
	case owner.Kind == "Node":
		// A static pod comes with its node, so a change to it is part of what is on trial.
		return reference("Pod", strings.TrimSuffix(pod.Name, "-"+pod.Spec.NodeName), "")
	case owner.Kind == "ReplicaSet":
		if name, hash, ok := cutHash(owner.Name, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok {
			return reference("Deployment", name, hash)
		}
		if name, hash, ok := cutHash(owner.Name, pod.Labels[argoRolloutsHashLabelKey]); ok {
			return reference("Rollout", name, hash)
		}
	}
	if hash := cmp.Or(pod.Labels[appsv1.ControllerRevisionHashLabelKey], pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); hash != "" {
		return reference(owner.Kind, owner.Name, hash)
	}
	return reference(owner.Kind, owner.Name, imagesVersion(pod))
}

func cutHash(replicaSet, hash string) (name, version string, ok bool) {
	name, ok = strings.CutSuffix(replicaSet, hash)
	return strings.TrimSuffix(name, "-"), hash, ok && hash != ""
}

func imagesVersion(pod *corev1.Pod) string {
	var images []string
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			images = append(images, containers[i].Image)
		}
	}
	return shortDigest(images...)
}

func digest(parts ...string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(parts, "\x00")))
}

func shortDigest(parts ...string) string {
	sum := digest(parts...)
	return hex.EncodeToString(sum[:5])
}
