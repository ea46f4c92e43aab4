package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// driftKind is a kind that can carry a request.
type driftKind struct {
	gvk schema.GroupVersionKind
	// names are what kubectl calls it. We print the first.
	names []string
}

var (
	driftNodes       = &driftKind{schema.GroupVersionKind{Version: "v1", Kind: "Node"}, []string{"node", "nodes", "no"}}
	driftNodeClaims  = &driftKind{schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodeClaim"}, []string{"nodeclaim", "nodeclaims"}}
	driftNodePools   = &driftKind{schema.GroupVersionKind{Group: "karpenter.sh", Version: "v1", Kind: "NodePool"}, []string{"nodepool", "nodepools"}}
	driftNodeClasses = &driftKind{
		schema.GroupVersionKind{Group: "karpenter.k8s.aws", Version: "v1", Kind: "EC2NodeClass"},
		[]string{"ec2nodeclass", "ec2nodeclasses", "ec2nc", "ec2ncs", "nodeclass", "nodeclasses"},
	}
	driftBindings = &driftKind{v1alpha1.SchemeGroupVersion.WithKind("NodeGroupBinding"), []string{"nodegroupbinding", "nodegroupbindings"}}

	driftKinds = []*driftKind{driftNodes, driftNodeClaims, driftNodePools, driftNodeClasses, driftBindings}
)

// findDriftKind also takes a type with its group, as kubectl get -o name prints it.
func findDriftKind(typed string) (*driftKind, error) {
	name, group, _ := strings.Cut(strings.ToLower(typed), ".")
	for _, kind := range driftKinds {
		if slices.Contains(kind.names, name) && (group == "" || group == kind.gvk.Group) {
			return kind, nil
		}
	}
	return nil, fmt.Errorf("%.64q is not a type that can be drifted; write node/NAME, nodeclaim/NAME, nodepool/NAME, ec2nodeclass/NAME or nodegroupbinding/NAME", typed)
}

func (k *driftKind) isOneNode() bool { return k == driftNodes || k == driftNodeClaims }

func (k *driftKind) list(ctx context.Context, kubeClient client.Reader, options ...client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(k.gvk.GroupVersion().WithKind(k.gvk.Kind + "List"))
	if err := kubeClient.List(ctx, list, options...); err != nil {
		return nil, fmt.Errorf("listing %s, %w", k.names[1], err)
	}
	return list.Items, nil
}

// driftReference names an object. With no name it stands for those of its kind that the selector matches.
type driftReference struct {
	kind *driftKind
	name string
}

func (r driftReference) String() string { return r.kind.names[0] + "/" + r.name }

func (r driftReference) stub() *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: r.name}}
	object.SetGroupVersionKind(r.kind.gvk)
	return object
}

func (r driftReference) get(ctx context.Context, kubeClient client.Reader) (*metav1.PartialObjectMetadata, error) {
	object := r.stub()
	return object, kubeClient.Get(ctx, client.ObjectKey{Name: r.name}, object)
}

func parseDriftArgs(args []string, hasSelector bool) ([]driftReference, error) {
	// Names that were piped from a Windows shell end in a carriage return.
	args = lo.Map(args, func(arg string, _ int) string { return strings.TrimSpace(arg) })
	switch {
	case hasSelector && len(args) == 0:
		return []driftReference{{kind: driftNodes}}, nil
	case hasSelector && (len(args) > 1 || strings.Contains(args[0], "/")):
		return nil, errors.New("give names or -l, not both")
	case hasSelector:
		kind, err := findDriftKind(args[0])
		return []driftReference{{kind: kind}}, err
	case len(args) == 0:
		return nil, errors.New("say what to replace, like nodepool/default, node/NAME or -l SELECTOR")
	case len(args) > 1 && !strings.Contains(args[0], "/"):
		args = lo.Map(args[1:], func(name string, _ int) string { return args[0] + "/" + name })
	}
	var references []driftReference
	for _, arg := range args {
		typed, name, _ := strings.Cut(arg, "/")
		kind, err := findDriftKind(typed)
		if err != nil {
			return nil, err
		}
		if name == "" || strings.Contains(name, "/") {
			return nil, fmt.Errorf("%.64q does not name one object; write %s/NAME, or select with -l", arg, kind.names[0])
		}
		references = append(references, driftReference{kind: kind, name: name})
	}
	return lo.Uniq(references), nil
}

func (s *session) completeDriftTargets(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	kindName, _, hasKind := strings.Cut(typed, "/")
	prefix := kindName + "/"
	if len(args) > 0 && !strings.Contains(args[0], "/") {
		kindName, prefix = args[0], ""
	} else if !hasKind {
		return lo.Map(driftKinds, func(kind *driftKind, _ int) string { return kind.names[0] + "/" }), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	kind, err := findDriftKind(kindName)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	kubeClient, err := s.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	// A completion has nowhere to show an error.
	objects, _ := kind.list(command.Context(), kubeClient)
	return lo.Map(objects, func(object metav1.PartialObjectMetadata, _ int) string { return prefix + object.Name }), cobra.ShellCompDirectiveNoFileComp
}
