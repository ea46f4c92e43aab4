package classspec

import (
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
)

func original() awsv1.EC2NodeClassSpec {
	return awsv1.EC2NodeClassSpec{
		AMISelectorTerms:           []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}},
		SubnetSelectorTerms:        []awsv1.SubnetSelectorTerm{{ID: "subnet-a"}},
		SecurityGroupSelectorTerms: []awsv1.SecurityGroupSelectorTerm{{ID: "sg-a"}},
		Role:                       "node",
	}
}

func TestDigestIsWhatIsStored(t *testing.T) {
	NewWithT(t).Expect(Digest(original())).To(Equal("f25da7bb37a2"), "a different digest would make an upgrade of this controller look like an edit to every class")
}

func TestEdits(t *testing.T) {
	for title, c := range map[string]struct {
		edit                 func(*awsv1.EC2NodeClassSpec)
		changes              string
		newDigest, replacing bool
	}{
		"a pin":          {func(s *awsv1.EC2NodeClassSpec) { s.AMISelectorTerms[0].Alias = "al2023@v20261201" }, "amiSelectorTerms", false, false},
		"a family":       {func(s *awsv1.EC2NodeClassSpec) { s.AMISelectorTerms[0].Alias = "bottlerocket@latest" }, "amiSelectorTerms", true, true},
		"userData":       {func(s *awsv1.EC2NodeClassSpec) { s.UserData = new("#!/bin/sh") }, "userData", true, true},
		"a tag":          {func(s *awsv1.EC2NodeClassSpec) { s.Tags = map[string]string{"team": "a"} }, "tags.team", true, true},
		"prefixes":       {func(s *awsv1.EC2NodeClassSpec) { s.IPPrefixCount = new(int32(1)) }, "ipPrefixCount", true, false},
		"another subnet": {func(s *awsv1.EC2NodeClassSpec) { s.SubnetSelectorTerms[0].ID = "subnet-b" }, "subnetSelectorTerms", true, true},
		"one more subnet": {func(s *awsv1.EC2NodeClassSpec) {
			s.SubnetSelectorTerms = append(s.SubnetSelectorTerms, awsv1.SubnetSelectorTerm{ID: "subnet-b"})
		}, "subnetSelectorTerms", true, false},
		"one more security group": {func(s *awsv1.EC2NodeClassSpec) {
			s.SecurityGroupSelectorTerms = append(s.SecurityGroupSelectorTerms, awsv1.SecurityGroupSelectorTerm{ID: "sg-b"})
		}, "securityGroupSelectorTerms", true, true},
	} {
		t.Run(title, func(t *testing.T) {
			g, edited := NewWithT(t), original()
			c.edit(&edited)
			g.Expect(Changes(original(), edited)).To(ConsistOf(c.changes))
			changed := Digest(edited) != Digest(original())
			g.Expect(changed).To(Equal(c.newDigest))
			g.Expect(MayReplaceNodes(original(), edited)).To(Equal(c.replacing))
			g.Expect(Decode(Encode(edited))).To(Equal(edited))
		})
	}
}
