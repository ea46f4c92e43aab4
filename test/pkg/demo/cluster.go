package demo

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/kubelet"
)

// Apply creates objects, or replaces their specs.
func (s *Stage) Apply(objects ...client.Object) {
	s.Must(cluster.Apply(s.Context, s.Client, objects...))
}

// ApplyFile applies a manifest, given by its path in the checkout.
func (s *Stage) ApplyFile(path string) []client.Object {
	objects, err := cluster.ApplyFile(s.Context, s.Client, filepath.Join(s.Root, path))
	s.Must(err)
	return objects
}

// Patch refreshes an object, lets edit change it, and sends the difference.
func (s *Stage) Patch(object client.Object, edit func()) {
	s.Must(cluster.Patch(s.Context, s.Client, object, edit))
}

// Annotate sets one annotation.
func (s *Stage) Annotate(object client.Object, key, value string) {
	s.Must(cluster.Annotate(s.Context, s.Client, object, key, value))
}

// Get refreshes an object in place.
func (s *Stage) Get(object client.Object) error {
	return cluster.Refresh(s.Context, s.Client, object)
}

// Nodes lists the nodes with these labels.
func (s *Stage) Nodes(labels map[string]string) []corev1.Node {
	nodes, err := cluster.Nodes(s.Context, s.Client, labels)
	s.Must(err)
	return nodes
}

// NodeClaims lists the claims with these labels.
func (s *Stage) NodeClaims(labels map[string]string) []karpv1.NodeClaim {
	claims, err := cluster.NodeClaims(s.Context, s.Client, labels)
	s.Must(err)
	return claims
}

// AwaitNodes waits until exactly count nodes have these labels, all of them in service.
func (s *Stage) AwaitNodes(labels map[string]string, count int) (nodes []corev1.Node) {
	s.await(func() (err error) {
		nodes, err = cluster.SettledNodes(s.Context, s.Client, labels, count)
		return err
	})
	return nodes
}

// AwaitReady waits until every replica of a deployment is current and Ready.
func (s *Stage) AwaitReady(deployment *appsv1.Deployment) {
	s.await(func() error { return cluster.RolledOut(s.Context, s.Client, deployment) })
}

// WatchReady records the lowest number of Ready pods that a deployment has from now on.
func (s *Stage) WatchReady(deployment *appsv1.Deployment) *cluster.ReadyWatcher {
	watcher, err := cluster.WatchReady(s.Context, s.Client, deployment)
	s.Must(err)
	return watcher
}

// Plugin runs kubectl-karpenter, and returns what it printed.
func (s *Stage) Plugin(args ...string) string {
	output, err := s.Sandbox.Plugin(s.Context, args...)
	s.Must(err)
	return output
}

// ShowNodes prints the nodes with these labels, oldest first, with a further column for each of labelKeys.
func (s *Stage) ShowNodes(title string, labels map[string]string, labelKeys ...string) {
	nodes := s.Nodes(labels)
	slices.SortStableFunc(nodes, func(a, b corev1.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	instances := lo.KeyBy(s.AWS.Instances(), func(instance simaws.Instance) string { return instance.ID })

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	header := []string{"NODE", "OWNER", "AMI", "RELEASE", "AGE", "STATUS"}
	for _, key := range labelKeys {
		header = append(header, strings.ToUpper(path.Base(key)))
	}
	fmt.Fprintln(table, strings.Join(header, "\t"))
	for _, node := range nodes {
		fmt.Fprintln(table, strings.Join(nodeRow(&node, instances[kubelet.InstanceID(&node)], labelKeys), "\t"))
	}
	s.Must(table.Flush())
	s.Say("%s:", title)
	s.Show(lo.Ternary(len(nodes) == 0, "no nodes", text.String()))
}

func nodeRow(node *corev1.Node, instance simaws.Instance, labelKeys []string) []string {
	host, _, _ := strings.Cut(node.Name, ".")
	row := []string{
		host,
		cmp.Or(node.Labels[karpv1.NodePoolLabelKey], instance.NodeGroup, instance.Group),
		instance.ImageID,
		instance.ImageName[strings.LastIndex(instance.ImageName, "-v")+1:],
		duration.HumanDuration(time.Since(node.CreationTimestamp.Time)),
		nodeStatus(node),
	}
	for _, key := range labelKeys {
		row = append(row, cmp.Or(node.Labels[key], "-"))
	}
	return row
}

func nodeStatus(node *corev1.Node) string {
	switch {
	case node.DeletionTimestamp != nil:
		return "Terminating"
	case !cluster.NodeReady(node):
		return "NotReady"
	case node.Spec.Unschedulable:
		return "Cordoned"
	default:
		return "Ready"
	}
}
