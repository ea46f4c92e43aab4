package bootstrap

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	kubeletapis "k8s.io/kubelet/pkg/apis"
)

var taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

// Validate refuses what a kubelet refuses to start with.
func (r Registration) Validate() error {
	var err error
	for key, value := range r.Labels {
		err = errors.Join(err, validatePair("label", key, value))
		if inKubernetesNamespace(key) && !kubeletapis.IsKubeletLabel(key) {
			err = errors.Join(err, fmt.Errorf("a kubelet may not give itself the label %q", key))
		}
	}
	for _, taint := range r.Taints {
		err = errors.Join(err, validatePair("taint", taint.Key, taint.Value))
		if !slices.Contains(taintEffects, taint.Effect) {
			err = errors.Join(err, fmt.Errorf("taint %q has the effect %q, which is not one of %v", taint.Key, taint.Effect, taintEffects))
		}
	}
	return err
}

func validatePair(kind, key, value string) error {
	if problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)); len(problems) > 0 {
		return fmt.Errorf("invalid %s %q, %s", kind, key+"="+value, strings.Join(problems, "; "))
	}
	return nil
}

func inKubernetesNamespace(key string) bool {
	namespace, _, ok := strings.Cut(key, "/")
	return ok && (strings.HasSuffix("."+namespace, ".kubernetes.io") || strings.HasSuffix("."+namespace, ".k8s.io"))
}
