GroupCalls:
- Input:
    AutoScalingGroupName: asleep
    AvailabilityZoneDistribution: null
    AvailabilityZoneIds: null
    AvailabilityZoneImpairmentPolicy: null
    AvailabilityZones: null
    CapacityRebalance: null
    CapacityReservationSpecification: null
    Context: null
    DefaultCooldown: null
    DefaultInstanceWarmup: null
    DeletionProtection: ""
    DesiredCapacity: 0
    DesiredCapacityType: null
    HealthCheckGracePeriod: null
    HealthCheckType: null
    InstanceLifecyclePolicy: null
    InstanceMaintenancePolicy: null
    LaunchConfigurationName: null
    LaunchTemplate: null
    MaxInstanceLifetime: null
    MaxSize: 4
    MinSize: 0
    MixedInstancesPolicy: null
    NewInstancesProtectedFromScaleIn: null
    PlacementGroup: null
    ServiceLinkedRoleARN: null
    SkipZonalShiftValidation: null
    TerminationPolicies: null
    VPCZoneIdentifier: null
  Operation: UpdateAutoScalingGroup
  Service: autoscaling
- Input:
    AutoScalingGroupName: rolling
    DefaultResult: CONTINUE
    HeartbeatTimeout: 300
    LifecycleHookName: karpenter-lifecycle-drain
    LifecycleTransition: autoscaling:EC2_INSTANCE_TERMINATING
    NotificationMetadata: null
    NotificationTargetARN: null
    RoleARN: null
  Operation: PutLifecycleHook
  Service: autoscaling
- Input:
    ClientToken: 19e1db5055e2964b3b420d13ffdea35d0289ab4f
    DryRun: null
    LaunchTemplateData:
      BlockDeviceMappings: null
      CapacityReservationSpecification: null
      CpuOptions: null
      CreditSpecification: null
      DisableApiStop: null
      DisableApiTermination: null
      EbsOptimized: null
      ElasticGpuSpecifications: null
      ElasticInferenceAccelerators: null
      EnclaveOptions: null
      HibernationOptions: null
      IamInstanceProfile: null
      ImageId: ami-091e6e645986def09
      InstanceInitiatedShutdownBehavior: ""
      InstanceMarketOptions: null
      InstanceRequirements: null
      InstanceType: ""
      KernelId: null
      KeyName: null
      LicenseSpecifications: null
      MaintenanceOptions: null
      MetadataOptions: null
      Monitoring: null
      NetworkInterfaces: null
      NetworkPerformanceOptions: null
      Operator: null
      Placement: null
      PrivateDnsNameOptions: null
      RamDiskId: null
      SecondaryInterfaces: null
      SecurityGroupIds: null
      SecurityGroups: null
      TagSpecifications: null
      UserData: null
    LaunchTemplateId: lt-0083b86403276f30a
    LaunchTemplateName: null
    ResolveAlias: null
    SourceVersion: "1"
    VersionDescription: karpenter-lifecycle of cluster sandbox set ami-091e6e645986def09
      (8f76799e7ec7b1dc)
  Operation: CreateLaunchTemplateVersion
  Service: ec2
- Input:
    AutoScalingGroupName: rolling
    AvailabilityZoneDistribution: null
    AvailabilityZoneIds: null
    AvailabilityZoneImpairmentPolicy: null
    AvailabilityZones: null
    CapacityRebalance: null
    CapacityReservationSpecification: null
    Context: null
    DefaultCooldown: null
    DefaultInstanceWarmup: null
    DeletionProtection: ""
    DesiredCapacity: null
    DesiredCapacityType: null
    HealthCheckGracePeriod: null
    HealthCheckType: null
    InstanceLifecyclePolicy: null
    InstanceMaintenancePolicy: null
    LaunchConfigurationName: null
    LaunchTemplate:
      LaunchTemplateId: lt-0083b86403276f30a
      LaunchTemplateName: null
      Version: "2"
    MaxInstanceLifetime: null
    MaxSize: null
    MinSize: null
    MixedInstancesPolicy: null
    NewInstancesProtectedFromScaleIn: null
    PlacementGroup: null
    ServiceLinkedRoleARN: null
    SkipZonalShiftValidation: null
    TerminationPolicies: null
    VPCZoneIdentifier: null
  Operation: UpdateAutoScalingGroup
  Service: autoscaling
- Input:
    AutoScalingGroupName: rolling
    DefaultResult: CONTINUE
    HeartbeatTimeout: 300
    LifecycleHookName: karpenter-lifecycle-drain
    LifecycleTransition: autoscaling:EC2_INSTANCE_TERMINATING
    NotificationMetadata: null
    NotificationTargetARN: null
    RoleARN: null
  Operation: PutLifecycleHook
  Service: autoscaling
- Input:
    AutoScalingGroupName: rolling
    DefaultResult: ABANDON
    HeartbeatTimeout: 300
    LifecycleHookName: karpenter-lifecycle-launch
    LifecycleTransition: autoscaling:EC2_INSTANCE_LAUNCHING
    NotificationMetadata: null
    NotificationTargetARN: null
    RoleARN: null
  Operation: PutLifecycleHook
  Service: autoscaling
- Input:
    AutoScalingGroupName: rolling
    DesiredConfiguration: null
    Preferences:
      AlarmSpecification: null
      AutoRollback: null
      BakeTime: null
      CheckpointDelay: null
      CheckpointPercentages: null
      InstanceWarmup: 1
      MaxHealthyPercentage: 100
      MinHealthyPercentage: 100
      ScaleInProtectedInstances: Ignore
      SkipMatching: true
      StandbyInstances: Ignore
    Strategy: Rolling
  Operation: StartInstanceRefresh
  Service: autoscaling
- Input:
    AutoScalingGroupName: rolling
    InstanceId: i-02f224e6262583064
    LifecycleActionToken: null
    LifecycleHookName: karpenter-lifecycle-launch
  Operation: RecordLifecycleActionHeartbeat
  Service: autoscaling
Instances:
- ID: i-046ac2e6ed94ed6ab
  ImageID: ami-091e6e645986def09
  NodeName: ip-10-3-0-4.us-west-2.compute.internal
  SubnetID: subnet-0007886e1bd678b19
  Tags:
    Name: ip-10-3-0-4.us-west-2.compute.internal
    aws:ec2:fleet-id: fleet-e1365992-5318-f851-736d-cbde2537ec15
    aws:ec2launchtemplate:id: lt-0eb3618a8b9522f0e
    aws:ec2launchtemplate:version: "1"
    eks:eks-cluster-name: sandbox
    karpenter.k8s.aws/ec2nodeclass: soaking
    karpenter.sh/nodeclaim: soaking-jj7vk
    karpenter.sh/nodepool: soaking
    kubernetes.io/cluster/sandbox: owned
  Type: t3.medium
- ID: i-05fb8e3ba3698db5d
  ImageID: ami-068764f70eebb63df
  NodeName: ip-10-3-0-8.us-west-2.compute.internal
  SubnetID: subnet-0007886e1bd678b19
  Tags:
    Name: ip-10-3-0-8.us-west-2.compute.internal
    aws:ec2:fleet-id: fleet-93b613e3-ed1c-e9d3-0e02-6ad68d7b5a04
    aws:ec2launchtemplate:id: lt-083e7d1d5c1762985
    aws:ec2launchtemplate:version: "1"
    eks:eks-cluster-name: sandbox
    karpenter.k8s.aws/ec2nodeclass: soaking
    karpenter.sh/nodeclaim: canary-lhf67
    karpenter.sh/nodepool: canary
    kubernetes.io/cluster/sandbox: owned
  Type: t3.medium
- ID: i-0ac6848df5bbedaf1
  ImageID: ami-015e2b11ef38ce124
  NodeName: ip-10-3-0-9.us-west-2.compute.internal
  SubnetID: subnet-0007886e1bd678b19
  Tags:
    Name: ip-10-3-0-9.us-west-2.compute.internal
    aws:ec2:fleet-id: fleet-b75d7aec-4c27-1d30-e005-344477d82227
    aws:ec2launchtemplate:id: lt-03d78910dbb244ca8
    aws:ec2launchtemplate:version: "1"
    eks:eks-cluster-name: sandbox
    karpenter.k8s.aws/ec2nodeclass: cordoned
    karpenter.sh/nodeclaim: cordoned-vvnqp
    karpenter.sh/nodepool: cordoned
    kubernetes.io/cluster/sandbox: owned
  Type: t3.medium
- ID: i-066563e2fe5e5f9e5
  ImageID: ami-015e2b11ef38ce124
  NodeName: ip-10-3-0-10.us-west-2.compute.internal
  SubnetID: subnet-0007886e1bd678b19
  Tags:
    Name: ip-10-3-0-10.us-west-2.compute.internal
    aws:ec2:fleet-id: fleet-b75d7aec-4c27-1d30-e005-344477d82227
    aws:ec2launchtemplate:id: lt-03d78910dbb244ca8
    aws:ec2launchtemplate:version: "1"
    eks:eks-cluster-name: sandbox
    karpenter.k8s.aws/ec2nodeclass: cordoned
    karpenter.sh/nodeclaim: cordoned-tjlbs
    karpenter.sh/nodepool: cordoned
    kubernetes.io/cluster/sandbox: owned
  Type: t3.medium
- Group: asleep
  ID: i-0b9ef9677b57bc381
  ImageID: ami-015e2b11ef38ce124
  NodeName: ip-10-0-0-4.us-west-2.compute.internal
  SubnetID: subnet-074e180de1bc6812b
  Tags:
    aws:autoscaling:groupName: asleep
    aws:ec2launchtemplate:id: lt-020c9fc6af0ef2eaa
    aws:ec2launchtemplate:version: "1"
    binding: asleep
    kubernetes.io/cluster/sandbox: owned
  Type: m5.large
- Group: asleep
  ID: i-0fe91b6f8cb4654e8
  ImageID: ami-015e2b11ef38ce124
  NodeName: ip-10-1-0-4.us-west-2.compute.internal
  SubnetID: subnet-0edd0236fc785803a
  Tags:
    aws:autoscaling:groupName: asleep
    aws:ec2launchtemplate:id: lt-020c9fc6af0ef2eaa
    aws:ec2launchtemplate:version: "1"
    binding: asleep
    kubernetes.io/cluster/sandbox: owned
  Type: m5.large
- Group: rolling
  ID: i-09db99a92a0e272ab
  ImageID: ami-015e2b11ef38ce124
  NodeName: ip-10-0-0-5.us-west-2.compute.internal
  SubnetID: subnet-074e180de1bc6812b
  Tags:
    aws:autoscaling:groupName: rolling
    aws:ec2launchtemplate:id: lt-0083b86403276f30a
    aws:ec2launchtemplate:version: "1"
    binding: rolling
    kubernetes.io/cluster/sandbox: owned
  Type: m5.large
- Group: rolling
  ID: i-0618fe9e8ffa172ba
  ImageID: ami-015e2b11ef38ce124
  NodeName: ip-10-1-0-5.us-west-2.compute.internal
  SubnetID: subnet-0edd0236fc785803a
  Tags:
    aws:autoscaling:groupName: rolling
    aws:ec2launchtemplate:id: lt-0083b86403276f30a
    aws:ec2launchtemplate:version: "1"
    binding: rolling
    kubernetes.io/cluster/sandbox: owned
  Type: m5.large
- Group: rolling
  ID: i-02f224e6262583064
  ImageID: ami-091e6e645986def09
  NodeName: ip-10-0-0-6.us-west-2.compute.internal
  SubnetID: subnet-074e180de1bc6812b
  Tags:
    aws:autoscaling:groupName: rolling
    aws:ec2launchtemplate:id: lt-0083b86403276f30a
    aws:ec2launchtemplate:version: "2"
    binding: rolling
    kubernetes.io/cluster/sandbox: owned
  Type: m5.large
KubernetesVersion: "1.34"
Network:
- subnet-074e180de1bc6812b
- subnet-0edd0236fc785803a
- subnet-0efdf9aa3c95bff08
- subnet-0007886e1bd678b19
- sg-00e958f8f8d71f605
RecordedAt: "2026-12-27T06:27:44.238181457Z"
RefreshID: f2c29ba6-e398-a567-82e6-c1b76229aabe
Releases:
- Broken: false
  Created: "2026-11-27T06:25:48.9062899Z"
  ImageIDs:
    arm64/nvidia: ami-0f764aa3667a8fd22
    arm64/standard: ami-0f22489d965b92eec
    x86_64/neuron: ami-0435fac1e82cdd069
    x86_64/nvidia: ami-04c62263c6771ba11
    x86_64/standard: ami-015e2b11ef38ce124
  Version: v20261127
- Broken: false
  Created: "2026-12-27T06:25:54.451904401Z"
  ImageIDs:
    arm64/nvidia: ami-053dfb2412750d4c9
    arm64/standard: ami-054bab7b80d5ea4f2
    x86_64/neuron: ami-09ca4f0450e78a43d
    x86_64/nvidia: ami-04bba236e8233bc22
    x86_64/standard: ami-091e6e645986def09
  Version: v20261227
- Broken: true
  Created: "2026-12-27T06:25:59.148800492Z"
  ImageIDs:
    arm64/nvidia: ami-0480a4cd2cde91054
    arm64/standard: ami-0b93577dda33158b2
    x86_64/neuron: ami-0acbbef4067ca0e2e
    x86_64/nvidia: ami-01d46c47e5d4c319e
    x86_64/standard: ami-0fbc41b31f73db6e6
  Version: v20261228
- Broken: false
  Created: "2026-12-27T06:26:06.387957338Z"
  ImageIDs:
    arm64/nvidia: ami-036bc483aad308651
    arm64/standard: ami-09ff8d3263a6a8f8f
    x86_64/neuron: ami-027242232b7b063c1
    x86_64/nvidia: ami-09f24c3e452a34c0d
    x86_64/standard: ami-068764f70eebb63df
  Version: v20261229
- Broken: false
  Created: "2026-12-27T06:27:23.372259805Z"
  ImageIDs:
    arm64/nvidia: ami-062dcd2d948b11ddf
    arm64/standard: ami-06500b0ba74012352
    x86_64/neuron: ami-0d192a54ffe0d0de5
    x86_64/nvidia: ami-01c0f3d0cc51bf566
    x86_64/standard: ami-04c235c2d7da5e79e
  Version: v20261230
