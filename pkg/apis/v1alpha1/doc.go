// Package v1alpha1 holds the kinds of the lifecycle.karpenter.k8s.aws group.
//
// Selectors and maintenance keep their unknown keys, so that a rule can count and refuse them. Pruned, as under Helm or
// --validate=warn, a mistyped one would select everything or always be open.
//
// +kubebuilder:object:generate=true
// +groupName=lifecycle.karpenter.k8s.aws
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// SchemeGroupVersion is the group and version of every kind in this package.
var SchemeGroupVersion = schema.GroupVersion{Group: apis.Group, Version: "v1alpha1"}

// register adds kinds to client-go's scheme, which is the one that upstream's operator uses.
func register(kinds ...runtime.Object) {
	scheme.Scheme.AddKnownTypes(SchemeGroupVersion, kinds...)
	metav1.AddToGroupVersion(scheme.Scheme, SchemeGroupVersion)
}
