package launchtemplate

import (
	"context"
	"encoding/base64"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/cel"
	awsfake "github.com/aws/karpenter-provider-aws/pkg/fake"
	awsoptions "github.com/aws/karpenter-provider-aws/pkg/operator/options"
	"github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	upstream "github.com/aws/karpenter-provider-aws/pkg/providers/launchtemplate"
	"github.com/aws/karpenter-provider-aws/pkg/providers/placementgroup"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	"github.com/patrickmn/go-cache"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	coreoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

const (
	marker    = "## template: karpenter\n"
	namespace = "karpenter"
)

// fixture is our provider around upstream's real provider and resolvers, which talk to upstream's fakes of AWS.
type fixture struct {
	Gomega
	ctx      context.Context
	logs     strings.Builder
	clock    *clocktesting.FakeClock
	ec2      *awsfake.EC2API
	eks      *awsfake.EKSAPI
	secrets  client.Client
	listErr  error
	types    instancetype.Resolver
	stock    *upstream.DefaultProvider
	provider *Provider
}

type fixedVersion string

func (v fixedVersion) Get(context.Context) string { return string(v) }

func newFixture(t testing.TB) *fixture {
	f := &fixture{Gomega: NewWithT(t), clock: clocktesting.NewFakeClock(time.Now()), ec2: awsfake.NewEC2API(), eks: awsfake.NewEKSAPI()}
	f.ctx = log.IntoContext(t.Context(), funcr.New(func(_, line string) { f.logs.WriteString(line + "\n") }, funcr.Options{Verbosity: 10}))
	f.ctx = coreoptions.ToContext(f.ctx, &coreoptions.Options{})
	f.ctx = awsoptions.ToContext(f.ctx, &awsoptions.Options{ClusterName: "prod", FeatureGates: awsoptions.FeatureGates{NodeClassCEL: true}})
	f.secrets = fake.NewClientBuilder().
		WithIndex(&corev1.Secret{}, "metadata.name", func(secret client.Object) []string { return []string{secret.GetName()} }).
		WithInterceptorFuncs(interceptor.Funcs{List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if f.listErr != nil {
				return f.listErr
			}
			return c.List(ctx, list, options...)
		}}).Build()

	expressions := lo.Must(cel.NewEnvironment())
	resolver := amifamily.NewDefaultResolver("us-west-2", nil, expressions)
	f.types = instancetype.NewDefaultResolver("us-west-2", expressions)
	f.stock = upstream.NewDefaultProvider(f.ctx, cache.New(cache.NoExpiration, 0), f.ec2, f.eks, resolver, nil, nil,
		placementgroup.NewProvider(f.ec2, nil, nil), new("Q0E="), nil, net.ParseIP("10.100.0.10"), "https://api.example")
	f.stock.ClusterCIDR.Store(new("10.100.0.0/16"))
	f.provider = Decorate(f.stock, Dependencies{
		Clock: f.clock, EKS: f.eks, Resolver: resolver, Versions: fixedVersion("1.34"), Region: "us-west-2", SecretReader: f.secrets, Namespace: namespace,
	})
	return f
}

func newClass(family, userData string) *awsv1.EC2NodeClass {
	image := func(architecture string) awsv1.AMI {
		return awsv1.AMI{ID: "ami-" + architecture, Requirements: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: []string{architecture}},
		}}
	}
	return &awsv1.EC2NodeClass{
		ObjectMeta: metav1.ObjectMeta{Name: "class", Generation: 1},
		Spec:       awsv1.EC2NodeClassSpec{AMIFamily: &family, UserData: &userData},
		Status:     awsv1.EC2NodeClassStatus{AMIs: []awsv1.AMI{image("amd64"), image("arm64")}, SecurityGroups: []awsv1.SecurityGroup{{ID: "sg-1"}}},
	}
}

func newClaim() *karpv1.NodeClaim {
	return &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{karpv1.NodePoolLabelKey: "batch", "team": "etl", "node-role.kubernetes.io/worker": ""}},
		Spec: karpv1.NodeClaimSpec{
			Taints:        []corev1.Taint{{Key: "dedicated", Value: "etl", Effect: corev1.TaintEffectNoSchedule}},
			StartupTaints: []corev1.Taint{{Key: "cni", Effect: corev1.TaintEffectNoExecute}},
		},
	}
}

// instanceTypes returns the named types of upstream's catalogue, or all of it.
func (f *fixture) instanceTypes(class *awsv1.EC2NodeClass, names ...string) []*cloudprovider.InstanceType {
	catalogue := lo.Must(f.ec2.DescribeInstanceTypes(f.ctx, &ec2.DescribeInstanceTypesInput{})).InstanceTypes
	return lo.FilterMap(catalogue, func(info ec2types.InstanceTypeInfo, _ int) (*cloudprovider.InstanceType, bool) {
		if len(names) > 0 && !lo.Contains(names, string(info.InstanceType)) {
			return nil, false
		}
		return lo.Must(f.types.Resolve(f.ctx, info, nil, class, lo.Must(awsv1.ParseKubeletConfig(class.Spec.Kubelet)))), true
	})
}

func (f *fixture) ensure(provider upstream.Provider, class *awsv1.EC2NodeClass, claim *karpv1.NodeClaim, names ...string) ([]*upstream.LaunchTemplate, error) {
	return provider.EnsureAll(f.ctx, class, claim, f.instanceTypes(class, names...), karpv1.CapacityTypeSpot, nil, "default")
}

// launchData is what EC2 was given for the launch template of one instance type.
func (f *fixture) launchData(provider upstream.Provider, class *awsv1.EC2NodeClass, claim *karpv1.NodeClaim, instanceType string) *ec2types.RequestLaunchTemplateData {
	templates, err := f.ensure(provider, class, claim, instanceType)
	f.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	f.ExpectWithOffset(1, templates).To(HaveLen(1))
	return f.created(templates[0])
}

func (f *fixture) created(template *upstream.LaunchTemplate) (data *ec2types.RequestLaunchTemplateData) {
	f.ec2.CreateLaunchTemplateBehavior.CalledWithInput.ForEach(func(input *ec2.CreateLaunchTemplateInput) {
		if *input.LaunchTemplateName == template.Name {
			data = input.LaunchTemplateData
		}
	})
	return data
}

func (f *fixture) userData(class *awsv1.EC2NodeClass) string {
	return userDataOf(f.launchData(f.provider, class, newClaim(), "m5.large"))
}

func userDataOf(data *ec2types.RequestLaunchTemplateData) string {
	return string(lo.Must(base64.StdEncoding.DecodeString(lo.FromPtr(data.UserData))))
}

func newSecret(value string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "join", Labels: map[string]string{apis.UserDataSecretLabelKey: "true"}},
		Data:       map[string][]byte{"token": []byte(value)},
	}
}
