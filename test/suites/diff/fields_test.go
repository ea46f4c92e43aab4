package diff_test

import (
	"reflect"
	"slices"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/yaml"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

// outcome is what diff says of a node, and then whether it drifts.
type outcome struct {
	said   string
	drifts bool
}

var (
	replaced    = outcome{"replaced", true}
	stays       = outcome{"stays", false}
	maybeAndIs  = outcome{"unknown", true}
	maybeAndNot = outcome{"unknown", false}
)

// edit has a class, a pool and a node of its own, so that all edits can be made at once. Its texts are YAML to merge into those.
type edit struct {
	name               string
	given, class, pool string
	want               outcome
}

func edits(older, newer simaws.Release) []edit {
	subnets, group := env.AWS.EC2.Subnets(), env.AWS.EC2.SecurityGroups()[0]
	extra := env.AWS.EC2.CreateSecurityGroup("extra", nil)
	env.AWS.IAM.PutInstanceProfile("own", simaws.NodeRole)
	pin := func(release simaws.Release) string {
		return "amiSelectorTerms: [{alias: al2023@" + release.Version + "}]"
	}
	byID := func(release simaws.Release) string {
		return "amiFamily: AL2023, amiSelectorTerms: [{alias: '', id: " + release.ImageID() + "}]"
	}
	requiring := func(more string) string { return "spec: {template: {spec: {requirements: [" + more + "]}}}" }
	return []edit{
		{name: "user-data", class: "userData: 'echo a'", want: replaced},
		{name: "user-data-removed", given: "userData: 'echo a'", class: "userData: null", want: replaced},
		{name: "template", class: `userData: "## template: karpenter\necho {{ .NodePool }}"`, want: replaced},
		{name: "template-typo", class: `userData: "## template: karpenter\necho {{ .NodePol }}"`, want: maybeAndNot},
		{name: "kubelet", class: "kubelet: {maxPods: 20}", want: replaced},
		{name: "disks", class: "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 50Gi}}]", want: replaced},
		{name: "role", class: "role: Other", want: replaced},
		{name: "profile", class: "role: '', instanceProfile: own", want: replaced},
		{name: "tags", class: "tags: {team: a}", want: replaced},
		{name: "family", class: "amiFamily: Custom", want: replaced},
		{name: "family-spelt-out", class: "amiFamily: AL2023", want: stays},
		{name: "public-address", class: "associatePublicIPAddress: true", want: replaced},
		{name: "prefixes", class: "ipPrefixCount: 1", want: stays},
		{name: "instance-store", class: "instanceStorePolicy: RAID0", want: replaced},
		{name: "interfaces", class: "networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}]", want: replaced},
		{name: "monitoring", class: "detailedMonitoring: true", want: replaced},
		{name: "metadata", class: "metadataOptions: {httpPutResponseHopLimit: 2}", want: replaced},
		{name: "enclaves", class: "enclaveOptions: {enabled: true}", want: replaced},
		{name: "tracking", class: "connectionTracking: {udpTimeout: 40}", want: replaced},
		{name: "context", class: "context: reserved", want: replaced},
		{name: "cpu", class: "cpuOptions: {nestedVirtualization: disabled}", want: replaced},

		{name: "pin-bumped", given: pin(older), class: pin(newer), want: replaced},
		{name: "pinned-as-it-is", class: pin(newer), want: stays},
		{name: "unpinned", given: pin(older), class: "amiSelectorTerms: [{alias: al2023@latest}]", want: maybeAndIs},
		{name: "other-id", class: byID(older), want: replaced},
		{name: "same-id", class: byID(newer), want: stays},
		{name: "subnet-kept", class: "subnetSelectorTerms: [{tags: null, id: " + subnets[0].ID + "}]", want: stays},
		{name: "subnet-dropped", class: "subnetSelectorTerms: [{tags: null, id: " + subnets[1].ID + "}]", want: replaced},
		{name: "subnet-tags", class: "subnetSelectorTerms: [{tags: {karpenter.sh/discovery: '*'}}]", want: maybeAndNot},
		{name: "group-by-id", class: "securityGroupSelectorTerms: [{tags: null, id: " + group.ID + "}]", want: stays},
		{name: "group-added", class: "securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: sandbox}}, {id: " + extra.ID + "}]", want: replaced},
		{name: "group-by-name", class: "securityGroupSelectorTerms: [{tags: null, name: extra}]", want: maybeAndIs},

		{name: "node-labels", pool: "spec: {template: {metadata: {labels: {team: a}}}}", want: replaced},
		{name: "taints", pool: "spec: {template: {spec: {taints: [{key: a, effect: NoSchedule}]}}}", want: replaced},
		{name: "expiry", pool: "spec: {template: {spec: {expireAfter: 1000h}}}", want: replaced},
		{name: "expiry-respelt", pool: "spec: {template: {spec: {expireAfter: 43200m}}}", want: stays},
		{name: "other-class", pool: "spec: {template: {spec: {nodeClassRef: {name: prefixes}}}}", want: replaced},
		{name: "narrower", pool: requiring("{key: karpenter.sh/capacity-type, operator: In, values: [spot]}"), want: replaced},
		{name: "wider", pool: requiring("{key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}"), want: stays},
		{name: "new-label-required", pool: requiring("{key: team, operator: Exists, values: []}"), want: replaced},
		{name: "limits", pool: "spec: {limits: {nodes: '5'}}", want: stays},
		{name: "request", pool: "metadata: {annotations: {karpenter.sh/drift-requested: kernel}}", want: replaced},
	}
}

func (e edit) objects(edited bool) []client.Object {
	GinkgoHelper()
	class := objects.NodeClass(e.name)
	pool := heldPool(e.name, class, 1)
	pool.Spec.Template.Labels = map[string]string{"spec": "fields"}
	pool.Spec.Template.Spec.Requirements = append(pool.Spec.Template.Spec.Requirements,
		karpv1.NodeSelectorRequirementWithMinValues{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{env.AWS.EC2.Subnets()[0].Zone}})
	Expect(yaml.UnmarshalStrict([]byte("{"+e.given+"}"), &class.Spec)).To(Succeed(), e.name)
	if edited {
		Expect(yaml.UnmarshalStrict([]byte("{"+e.class+"}"), &class.Spec)).To(Succeed(), e.name)
		Expect(yaml.UnmarshalStrict([]byte("{"+e.pool+"}"), pool)).To(Succeed(), e.name)
	}
	return []client.Object{class, pool}
}

var _ = It("predicts which nodes drift, for each field of a class and for edits to a pool, and which a revert spares", func() {
	older := env.AWS.Recommended(simaws.AL2023)
	all := edits(older, lo.Must(env.AWS.Publish(simaws.ReleaseOptions{})))
	env.RestartController() // Upstream may have cached the older release for an earlier spec.
	file := func(edited bool) string {
		return fileOf(lo.FlatMap(all, func(e edit, _ int) []client.Object { return e.objects(edited) })...)
	}
	original, edited, ours := file(false), file(true), map[string]string{"spec": "fields"}
	apply(original)
	env.EventuallyExpectNodes(ours, len(all))
	code, output := diff(original)
	Expect(code).To(BeZero(), output)
	Expect(output).To(BeEmpty())

	predicted := predict(edited)
	var drifting, changed []string
	for _, e := range all {
		pool := predicted.pool(e.name)
		said := lo.If(len(pool.Replaced) > 0, "replaced").ElseIf(len(pool.Unknown) > 0, "unknown").Else("stays")
		Expect([]string{pool.Name, said}).To(Equal([]string{e.name, e.want.said}))
		if e.want.drifts {
			drifting = slices.Concat(drifting, pool.Replaced, pool.Unknown)
		}
	}
	for _, edit := range predicted.Edits {
		for _, field := range edit.Fields {
			changed = append(changed, strings.Split(field.Path, ".")[1])
		}
	}
	fields := lo.Map(reflect.VisibleFields(reflect.TypeFor[awsv1.EC2NodeClassSpec]()), func(field reflect.StructField, _ int) string {
		return strings.Split(field.Tag.Get("json"), ",")[0]
	})
	Expect(lo.Without(fields, changed...)).To(ConsistOf("capacityReservationSelectorTerms", "placementGroupSelector"), "only what the simulator lacks may have no edit")
	Expect(predict(edited)).To(Equal(predicted), "diff has stored nothing")

	settle := func(path string) {
		apply(path)
		for _, e := range all {
			Eventually(func() bool {
				class := environment.Current(env, objects.NodeClass(e.name))
				return class.StatusConditions(status.WithObservedOnly()).Get(awsv1.ConditionTypeAMIsReady).ObservedGeneration == class.Generation
			}).Should(BeTrue(), e.name)
		}
	}
	settle(edited)
	expectDrifted(ours, drifting)

	By("reverting them all")
	predicted = predict(original)
	for _, e := range all {
		pool := predicted.pool(e.name)
		Expect(slices.Concat(pool.Replaced, pool.AlreadyDrifted)).To(BeEmpty(), e.name)
		// Back to an alias or to tags, only AWS knows.
		if !strings.Contains(e.class, "SelectorTerms") {
			Expect(pool.Spared).To(HaveLen(lo.Ternary(e.want.drifts, 1, 0)), e.name)
		}
	}
	settle(original)
	expectDrifted(ours, nil)
})
