package upgrade_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/groupfixture"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

const templateTagKey = "aws:ec2launchtemplate:id"

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`)

// translation changes only what no two sandboxes share: the time, the Kubernetes version, and the names that AWS chooses.
type translation struct {
	shift                           time.Duration
	recordedVersion, presentVersion string
	names                           map[string]string
}

func (t translation) apply(text string) string {
	text = timestamp.ReplaceAllStringFunc(text, func(recorded string) string {
		return lo.Must(time.Parse(time.RFC3339, recorded)).Add(t.shift).Format(time.RFC3339Nano)
	})
	text = regexp.MustCompile(`\b`+regexp.QuoteMeta(t.recordedVersion)+`\b`).ReplaceAllString(text, t.presentVersion)
	return strings.NewReplacer(lo.Flatten(lo.MapToSlice(t.names, func(recorded, present string) []string { return []string{recorded, present} }))...).Replace(text)
}

// restore rebuilds a recording in the sandbox, as though its controller had stopped a moment ago.
func restore(dir string) {
	var recorded account
	Expect(yaml.UnmarshalStrict([]byte(read(dir, accountFile)), &recorded)).To(Succeed())
	t := translation{
		shift:           time.Since(recorded.RecordedAt).Truncate(time.Second),
		recordedVersion: recorded.KubernetesVersion, presentVersion: env.AWS.Recommended(aws.AL2023).KubernetesVersion,
		names: map[string]string{},
	}
	for i, id := range recorded.Network {
		t.names[id] = network()[i]
	}
	t.restoreReleases(recorded.Releases)
	t.restoreInstances(recorded.Instances)
	t.restoreGroups(recorded)

	var nodes []corev1.Node
	for _, object := range lo.Must(cluster.Decode([]byte(t.apply(read(dir, objectsFile))))) {
		if object.GetObjectKind().GroupVersionKind().Kind != "Node" {
			store(object)
			continue
		}
		var node corev1.Node
		Expect(env.Client.Scheme().Convert(object, &node, nil)).To(Succeed())
		nodes = append(nodes, node)
	}
	restoreNodes(nodes)
	restoreInstanceProfiles()
}

func restoreInstanceProfiles() {
	var classes awsv1.EC2NodeClassList
	Expect(env.Client.List(env.Context, &classes)).To(Succeed())
	for _, class := range classes.Items {
		env.AWS.IAM.PutInstanceProfile(class.Status.InstanceProfile, class.Spec.Role)
	}
}

func (t translation) restoreReleases(releases []release) {
	for i, recorded := range releases {
		if i > 0 { // An account starts with one.
			lo.Must(env.AWS.Publish(aws.ReleaseOptions{Broken: recorded.Broken, CreationTime: recorded.Created.Add(t.shift)}))
		}
		present := env.AWS.Releases(aws.AL2023)[i]
		t.names[recorded.Version] = present.Version
		for variant, id := range recorded.ImageIDs {
			t.names[id] = imageIDs(present)[variant]
		}
	}
}

func (t translation) restoreInstances(instances []instance) {
	for _, recorded := range instances {
		if recorded.Group != "" {
			continue
		}
		request := ec2.LaunchRequest{ImageID: t.names[recorded.ImageID], InstanceType: recorded.Type, SubnetID: t.names[recorded.SubnetID], Tags: recorded.Tags}
		request.Data.SecurityGroupIds = []string{env.AWS.EC2.SecurityGroups()[0].ID}
		present := lo.Must(env.AWS.EC2.Launch(request))
		t.names[recorded.ID], t.names[recorded.NodeName] = present.ID, present.PrivateDNSName
	}
}

// restoreGroups repeats the released controller's calls, so that hooks and refreshes are as it made them.
func (t translation) restoreGroups(recorded account) {
	learnNames := func() {
		env.AWS.Settle()
		present := lo.GroupBy(env.AWS.Instances(), func(i aws.Instance) string { return i.Group })
		for _, group := range []string{rolling, asleep} {
			members := lo.Filter(recorded.Instances, func(i instance, _ int) bool { return i.Group == group })
			for i, now := range present[group] {
				t.names[members[i].ID], t.names[members[i].NodeName] = now.ID, now.PrivateDNSName
				t.names[members[i].Tags[templateTagKey]] = now.Tags[templateTagKey]
			}
		}
	}
	holdRoll()
	createGroup(rolling)
	createGroup(asleep)
	learnNames()
	clients := map[string]reflect.Value{
		"autoscaling": reflect.ValueOf(assdk.NewFromConfig(env.AWS.AdminConfig())), "ec2": reflect.ValueOf(ec2sdk.NewFromConfig(env.AWS.AdminConfig())),
	}
	for _, c := range recorded.GroupCalls {
		operation := clients[c.Service].MethodByName(c.Operation)
		input := reflect.New(operation.Type().In(1).Elem())
		Expect(json.Unmarshal([]byte(t.apply(string(c.Input))), input.Interface())).To(Succeed())
		Expect(operation.Call([]reflect.Value{reflect.ValueOf(env.Context), input})[1].Interface()).To(BeNil(), c.Operation)
		learnNames()
	}
	Eventually(groupfixture.Members).WithArguments(env.AWS, rolling).Should(HaveLen(groupSize + 1))
	learnNames()
	t.names[recorded.RefreshID] = *groupfixture.Group(env.AWS, rolling).Refreshes[0].InstanceRefreshId
}

// store writes to etcd. The API server would give the object a new UID and creation time, and both decide what is replaced.
func store(object client.Object) {
	kind := object.GetObjectKind().GroupVersionKind()
	resource := lo.Must(env.Client.RESTMapper().RESTMapping(kind.GroupKind())).Resource
	entry := map[string][]byte{
		"key": fmt.Appendf(nil, "/registry/%s/%s/%s", resource.Group, resource.Resource, object.GetName()), "value": lo.Must(json.Marshal(object)),
	}
	request := lo.Must(http.NewRequestWithContext(env.Context, http.MethodPost, env.EtcdURL()+"/v3/kv/put", bytes.NewReader(lo.Must(json.Marshal(entry)))))
	response, err := http.DefaultClient.Do(request)
	Expect(err).NotTo(HaveOccurred())
	Expect(response.Body.Close()).To(Succeed())
	Expect(response.StatusCode).To(Equal(http.StatusOK))
	Expect(env.Get(object)).To(Succeed())
}

// restoreNodes edits the Nodes that the instances register. Pods start before the cordons return.
func restoreNodes(nodes []corev1.Node) {
	for _, recorded := range nodes {
		node := &corev1.Node{ObjectMeta: named(recorded.Name)}
		Eventually(env.Get).WithArguments(node).Should(Succeed())
		env.ExpectPatched(node, func() { node.Labels = recorded.Labels })
	}
	env.ExpectApplied(jobs(), service(), objects.PDB(service(), 1))
	env.EventuallyExpectReady(jobs(), service())
	for _, recorded := range nodes {
		node := &corev1.Node{ObjectMeta: named(recorded.Name)}
		env.ExpectPatched(node, func() {
			node.Annotations, node.Finalizers, node.OwnerReferences = recorded.Annotations, recorded.Finalizers, recorded.OwnerReferences
			node.Spec.Unschedulable, node.Spec.Taints = recorded.Spec.Unschedulable, recorded.Spec.Taints
		})
		patch := client.MergeFrom(node.DeepCopy())
		node.Status.Conditions = recorded.Status.Conditions
		Expect(env.Client.Status().Patch(env.Context, node, patch)).To(Succeed())
	}
}
