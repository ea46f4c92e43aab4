package preview

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	awsoptions "github.com/aws/karpenter-provider-aws/pkg/operator/options"
	"github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	awslaunchtemplate "github.com/aws/karpenter-provider-aws/pkg/providers/launchtemplate"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	coreoptions "sigs.k8s.io/karpenter/pkg/operator/options"
)

// These stand in for what only a cluster knows.
const (
	exampleClusterName = "example"
	exampleRegion      = "us-west-2"
	exampleCIDR        = "10.100.0.0/16"
	exampleDNS         = "10.100.0.10"
	exampleAMI         = "ami-0123456789abcdef0"
)

// withExampleOptions gives upstream's code the flags that it reads from a controller's context.
func withExampleOptions(ctx context.Context) context.Context {
	ctx = log.IntoContext(ctx, logr.Discard())
	ctx = coreoptions.ToContext(ctx, &coreoptions.Options{})
	return awsoptions.ToContext(ctx, &awsoptions.Options{ClusterName: exampleClusterName, FeatureGates: awsoptions.FeatureGates{NodeClassCEL: true}})
}

// resolved returns a class as if a controller had filled in its status.
func resolved(class *awsv1.EC2NodeClass) *awsv1.EC2NodeClass {
	class = class.DeepCopy()
	image := awsv1.AMI{ID: exampleAMI}
	if terms := class.Spec.AMISelectorTerms; len(terms) == 1 && terms[0].ID != "" {
		image.ID = terms[0].ID
	}
	class.Status = awsv1.EC2NodeClassStatus{AMIs: []awsv1.AMI{image}, SecurityGroups: []awsv1.SecurityGroup{{}}}
	// Disks have no bearing on user data, and upstream counts on the CRD to have checked them.
	class.Spec.BlockDeviceMappings = nil
	return class
}

func exampleAMIOptions(ctx context.Context, class *awsv1.EC2NodeClass, labels map[string]string, endpoint string) (*amifamily.Options, error) {
	bundle, err := exampleCABundle()
	if err != nil {
		return nil, fmt.Errorf("making an example certificate, %w", err)
	}
	provider := &awslaunchtemplate.DefaultProvider{ClusterEndpoint: endpoint, CABundle: &bundle, KubeDNSIP: net.ParseIP(exampleDNS)}
	provider.ClusterCIDR.Store(new(exampleCIDR))
	return provider.CreateAMIOptions(ctx, class, labels, nil)
}

// exampleCABundle is a real certificate, so that .CACertHash has a value, and is the same on every run.
func exampleCABundle() (string, error) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: exampleClusterName}}
	certificate, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), err
}
