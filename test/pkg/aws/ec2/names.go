package ec2

import "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"

// protocol lists the names on EC2's wire that are not simply those of the SDK's fields.
func protocol() wire.Protocol {
	return wire.EC2Query(map[string]string{
		"ExecutableBy":          "ExecutableUsers",
		"LaunchTemplateVersion": "Versions",
		"ResourceId":            "Resources",
		"SecurityGroupId":       "Groups",
		"SetDefaultVersion":     "DefaultVersion",
	}, map[string]string{
		"AcceleratorManufacturers":     "acceleratorManufacturerSet",
		"AcceleratorNames":             "acceleratorNameSet",
		"AcceleratorTypes":             "acceleratorTypeSet",
		"AllowedInstanceTypes":         "allowedInstanceTypeSet",
		"BlockDeviceMappings":          "blockDeviceMappingSet",
		"CpuManufacturers":             "cpuManufacturerSet",
		"ElasticGpuSpecifications":     "elasticGpuSpecificationSet",
		"ElasticInferenceAccelerators": "elasticInferenceAcceleratorSet",
		"Errors":                       "errorSet",
		"ExcludedInstanceTypes":        "excludedInstanceTypeSet",
		"Groups":                       "groupSet",
		"Images":                       "imagesSet",
		"InstanceGenerations":          "instanceGenerationSet",
		"InstanceStatuses":             "instanceStatusSet",
		"InstanceTypeOfferings":        "instanceTypeOfferingSet",
		"InstanceTypes":                "instanceTypeSet",
		"Ipv4Prefixes":                 "ipv4PrefixSet",
		"Ipv6Addresses":                "ipv6AddressesSet",
		"Ipv6Prefixes":                 "ipv6PrefixSet",
		"LaunchTemplateVersions":       "launchTemplateVersionSet",
		"LicenseSpecifications":        "licenseSet",
		"LocalStorageTypes":            "localStorageTypeSet",
		"NetworkInterfaces":            "networkInterfaceSet",
		"PrivateIpAddresses":           "privateIpAddressesSet",
		"References":                   "referenceSet",
		"Reservations":                 "reservationSet",
		"SecondaryInterfaces":          "secondaryInterfaceSet",
		"SecurityGroupIds":             "securityGroupIdSet",
		"SpotPriceHistory":             "spotPriceHistorySet",
		"Subnets":                      "subnetSet",
		"TagSpecifications":            "tagSpecificationSet",
		"Tags":                         "tagSet",
		"TerminatingInstances":         "instancesSet",

		"SuccessfullyDeletedLaunchTemplateVersions":   "successfullyDeletedLaunchTemplateVersionSet",
		"UnsuccessfullyDeletedLaunchTemplateVersions": "unsuccessfullyDeletedLaunchTemplateVersionSet",

		"CreateFleetOutput.Instances":                 "fleetInstanceSet",
		"DescribeSecurityGroupsOutput.SecurityGroups": "securityGroupInfo",
		"Image.BlockDeviceMappings":                   "blockDeviceMapping",
		"Image.OwnerId":                               "imageOwnerId",
		"Image.Public":                                "isPublic",
		"Image.State":                                 "imageState",
		"Instance.SecurityGroups":                     "groupSet",
		"Instance.State":                              "instanceState",
		"Reservation.Instances":                       "instancesSet",
		"ResponseLaunchTemplateData.SecurityGroups":   "securityGroupSet",

		"LaunchTemplateInstanceNetworkInterfaceSpecification.Groups[]": "groupId",
	})
}
