package ec2

import (
	"fmt"
	"maps"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// DiscoveryTagKey is on the subnets and the security group, with the cluster's name as its value.
const DiscoveryTagKey = "karpenter.sh/discovery"

const vpcID = "vpc-0123456789abcdef0"

// Subnet is a private subnet.
type Subnet struct {
	ID, Zone, ZoneID string
	Tags             map[string]string

	index, allocated int
}

// SecurityGroup is a security group without rules.
type SecurityGroup struct {
	ID, Name string
	Tags     map[string]string
}

// Zones returns the names of the availability zones.
func Zones() []string {
	return []string{wire.Region + "a", wire.Region + "b", wire.Region + "c", wire.Region + "d"}
}

// Subnets returns the subnets, one for each zone.
func (s *Service) Subnets() []Subnet {
	s.mu.Lock()
	defer s.mu.Unlock()
	return lo.FromSlicePtr(s.subnets)
}

// SecurityGroups returns the security groups, the cluster's first.
func (s *Service) SecurityGroups() []SecurityGroup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return lo.FromSlicePtr(s.securityGroups)
}

// CreateSecurityGroup adds a security group.
func (s *Service) CreateSecurityGroup(name string, tags map[string]string) SecurityGroup {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := SecurityGroup{ID: wire.NewID("sg"), Name: name, Tags: maps.Clone(tags)}
	s.securityGroups = append(s.securityGroups, new(group))
	return group
}

func (s *Service) createNetwork(clusterName string) {
	tags := map[string]string{DiscoveryTagKey: clusterName}
	for i, zone := range Zones() {
		s.subnets = append(s.subnets, &Subnet{ID: wire.NewID("subnet"), Zone: zone, ZoneID: fmt.Sprintf("usw2-az%d", i+1), Tags: tags, index: i})
	}
	s.CreateSecurityGroup(clusterName+"-nodes", tags)
}

// allocate returns an address that was never used, so that no two Nodes share a name.
func (s *Subnet) allocate() string {
	const hostsPerBlock, firstHost = 250, 4
	host := s.allocated
	s.allocated++
	return fmt.Sprintf("10.%d.%d.%d", s.index, host/hostsPerBlock, host%hostsPerBlock+firstHost)
}

func (s *Service) describeSubnets(caller wire.Caller, in *sdk.DescribeSubnetsInput) (*sdk.DescribeSubnetsOutput, error) {
	id := func(s *Subnet) string { return s.ID }
	subnets, err := named(s.subnets, in.SubnetIds, id, "InvalidSubnetID.NotFound")
	if err != nil {
		return nil, err
	}
	filters := filterable[*Subnet]{tags: func(s *Subnet) map[string]string { return s.Tags }, fields: map[string]func(*Subnet) string{
		"subnet-id":         id,
		"vpc-id":            func(*Subnet) string { return vpcID },
		"availability-zone": func(s *Subnet) string { return s.Zone },
	}}
	page, next, err := list(query{caller, paging(5, 1000), in.Filters, in.MaxResults, in.NextToken}, filters, subnets, func(s *Subnet) types.Subnet {
		return types.Subnet{
			SubnetId: &s.ID, VpcId: new(vpcID), AvailabilityZone: &s.Zone, AvailabilityZoneId: &s.ZoneID, State: types.SubnetStateAvailable,
			CidrBlock: new(fmt.Sprintf("10.%d.0.0/16", s.index)), AvailableIpAddressCount: new(int32(65531 - s.allocated)),
			MapPublicIpOnLaunch: new(false), Tags: tagList(s.Tags),
		}
	})
	return &sdk.DescribeSubnetsOutput{Subnets: page, NextToken: next}, err
}

func (s *Service) describeSecurityGroups(caller wire.Caller, in *sdk.DescribeSecurityGroupsInput) (*sdk.DescribeSecurityGroupsOutput, error) {
	if len(in.GroupNames) > 0 {
		return nil, wire.Errorf("VPCIdNotSpecified", "No default VPC for this user")
	}
	id := func(g *SecurityGroup) string { return g.ID }
	groups, err := named(s.securityGroups, in.GroupIds, id, "InvalidGroup.NotFound")
	if err != nil {
		return nil, err
	}
	filters := filterable[*SecurityGroup]{tags: func(g *SecurityGroup) map[string]string { return g.Tags }, fields: map[string]func(*SecurityGroup) string{
		"group-id":   id,
		"group-name": func(g *SecurityGroup) string { return g.Name },
		"vpc-id":     func(*SecurityGroup) string { return vpcID },
	}}
	page, next, err := list(query{caller, paging(5, 1000), in.Filters, in.MaxResults, in.NextToken}, filters, groups, func(g *SecurityGroup) types.SecurityGroup {
		return types.SecurityGroup{GroupId: &g.ID, GroupName: &g.Name, VpcId: new(vpcID), OwnerId: new(wire.AccountID), Tags: tagList(g.Tags)}
	})
	return &sdk.DescribeSecurityGroupsOutput{SecurityGroups: page, NextToken: next}, err
}
