---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  annotations:
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
  creationTimestamp: "2026-12-27T06:27:28Z"
  finalizers:
  - karpenter.k8s.aws/termination
  generation: 1
  labels:
    name: asleep
  name: asleep
  uid: cd5df2ce-d5b7-484c-918c-4f1a4ca9c5bf
spec:
  amiSelectorTerms:
  - alias: al2023@v20261127
  metadataOptions:
    httpEndpoint: enabled
    httpProtocolIPv6: disabled
    httpPutResponseHopLimit: 1
    httpTokens: required
  role: KarpenterNodeRole
  securityGroupSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
  subnetSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
status:
  amis:
  - id: ami-015e2b11ef38ce124
    name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: DoesNotExist
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: DoesNotExist
  - id: ami-0435fac1e82cdd069
    name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: Exists
  - id: ami-04c62263c6771ba11
    name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: Exists
  - id: ami-0f22489d965b92eec
    name: amazon-eks-node-al2023-arm64-standard-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - arm64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: DoesNotExist
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: DoesNotExist
  - id: ami-0f764aa3667a8fd22
    name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - arm64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: Exists
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:29Z"
    message: ""
    observedGeneration: 1
    reason: AMIsReady
    status: "True"
    type: AMIsReady
  - lastTransitionTime: "2026-12-27T06:27:29Z"
    message: ""
    observedGeneration: 1
    reason: CapacityReservationsReady
    status: "True"
    type: CapacityReservationsReady
  - lastTransitionTime: "2026-12-27T06:27:29Z"
    message: ""
    observedGeneration: 1
    reason: PlacementGroupReady
    status: "True"
    type: PlacementGroupReady
  - lastTransitionTime: "2026-12-27T06:27:29Z"
    message: ""
    observedGeneration: 1
    reason: SubnetsReady
    status: "True"
    type: SubnetsReady
  - lastTransitionTime: "2026-12-27T06:27:29Z"
    message: ""
    observedGeneration: 1
    reason: SecurityGroupsReady
    status: "True"
    type: SecurityGroupsReady
  - lastTransitionTime: "2026-12-27T06:27:29Z"
    message: ""
    observedGeneration: 1
    reason: InstanceProfileReady
    status: "True"
    type: InstanceProfileReady
  - lastTransitionTime: "2026-12-27T06:27:29Z"
    message: ""
    observedGeneration: 1
    reason: ValidationSucceeded
    status: "True"
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-27T06:27:29Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  instanceProfile: sandbox_1879500509555665469
  securityGroups:
  - id: sg-00e958f8f8d71f605
    name: sandbox-nodes
  subnets:
  - id: subnet-0efdf9aa3c95bff08
    zone: us-west-2c
    zoneID: usw2-az3
  - id: subnet-074e180de1bc6812b
    zone: us-west-2a
    zoneID: usw2-az1
  - id: subnet-0edd0236fc785803a
    zone: us-west-2b
    zoneID: usw2-az2
  - id: subnet-0007886e1bd678b19
    zone: us-west-2d
    zoneID: usw2-az4
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  annotations:
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
  creationTimestamp: "2026-12-27T06:27:25Z"
  finalizers:
  - karpenter.k8s.aws/termination
  generation: 1
  labels:
    name: cordoned
  name: cordoned
  uid: db7fd8e2-1a92-4655-96f6-09082047ce55
spec:
  amiSelectorTerms:
  - alias: al2023@v20261127
  metadataOptions:
    httpEndpoint: enabled
    httpProtocolIPv6: disabled
    httpPutResponseHopLimit: 1
    httpTokens: required
  role: KarpenterNodeRole
  securityGroupSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
  subnetSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
status:
  amis:
  - id: ami-015e2b11ef38ce124
    name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: DoesNotExist
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: DoesNotExist
  - id: ami-0435fac1e82cdd069
    name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: Exists
  - id: ami-04c62263c6771ba11
    name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: Exists
  - id: ami-0f22489d965b92eec
    name: amazon-eks-node-al2023-arm64-standard-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - arm64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: DoesNotExist
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: DoesNotExist
  - id: ami-0f764aa3667a8fd22
    name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261127
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - arm64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: Exists
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:25Z"
    message: ""
    observedGeneration: 1
    reason: AMIsReady
    status: "True"
    type: AMIsReady
  - lastTransitionTime: "2026-12-27T06:27:25Z"
    message: ""
    observedGeneration: 1
    reason: CapacityReservationsReady
    status: "True"
    type: CapacityReservationsReady
  - lastTransitionTime: "2026-12-27T06:27:25Z"
    message: ""
    observedGeneration: 1
    reason: PlacementGroupReady
    status: "True"
    type: PlacementGroupReady
  - lastTransitionTime: "2026-12-27T06:27:25Z"
    message: ""
    observedGeneration: 1
    reason: SubnetsReady
    status: "True"
    type: SubnetsReady
  - lastTransitionTime: "2026-12-27T06:27:25Z"
    message: ""
    observedGeneration: 1
    reason: SecurityGroupsReady
    status: "True"
    type: SecurityGroupsReady
  - lastTransitionTime: "2026-12-27T06:27:25Z"
    message: ""
    observedGeneration: 1
    reason: InstanceProfileReady
    status: "True"
    type: InstanceProfileReady
  - lastTransitionTime: "2026-12-27T06:27:25Z"
    message: ""
    observedGeneration: 1
    reason: ValidationSucceeded
    status: "True"
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-27T06:27:25Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  instanceProfile: sandbox_7301338020153022352
  securityGroups:
  - id: sg-00e958f8f8d71f605
    name: sandbox-nodes
  subnets:
  - id: subnet-074e180de1bc6812b
    zone: us-west-2a
    zoneID: usw2-az1
  - id: subnet-0edd0236fc785803a
    zone: us-west-2b
    zoneID: usw2-az2
  - id: subnet-0efdf9aa3c95bff08
    zone: us-west-2c
    zoneID: usw2-az3
  - id: subnet-0007886e1bd678b19
    zone: us-west-2d
    zoneID: usw2-az4
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  annotations:
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
  creationTimestamp: "2026-12-27T06:27:40Z"
  finalizers:
  - karpenter.k8s.aws/termination
  generation: 2
  labels:
    name: rolling
  name: rolling
  uid: 61471182-c8ae-40a9-8e67-80eccf340f80
spec:
  amiSelectorTerms:
  - alias: al2023@v20261227
  metadataOptions:
    httpEndpoint: enabled
    httpProtocolIPv6: disabled
    httpPutResponseHopLimit: 1
    httpTokens: required
  role: KarpenterNodeRole
  securityGroupSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
  subnetSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
status:
  amis:
  - id: ami-04bba236e8233bc22
    name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: Exists
  - id: ami-053dfb2412750d4c9
    name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - arm64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: Exists
  - id: ami-054bab7b80d5ea4f2
    name: amazon-eks-node-al2023-arm64-standard-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - arm64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: DoesNotExist
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: DoesNotExist
  - id: ami-091e6e645986def09
    name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: DoesNotExist
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: DoesNotExist
  - id: ami-09ca4f0450e78a43d
    name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: Exists
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:40Z"
    message: ""
    observedGeneration: 2
    reason: AMIsReady
    status: "True"
    type: AMIsReady
  - lastTransitionTime: "2026-12-27T06:27:40Z"
    message: ""
    observedGeneration: 2
    reason: CapacityReservationsReady
    status: "True"
    type: CapacityReservationsReady
  - lastTransitionTime: "2026-12-27T06:27:40Z"
    message: ""
    observedGeneration: 2
    reason: PlacementGroupReady
    status: "True"
    type: PlacementGroupReady
  - lastTransitionTime: "2026-12-27T06:27:40Z"
    message: ""
    observedGeneration: 2
    reason: SubnetsReady
    status: "True"
    type: SubnetsReady
  - lastTransitionTime: "2026-12-27T06:27:40Z"
    message: ""
    observedGeneration: 2
    reason: SecurityGroupsReady
    status: "True"
    type: SecurityGroupsReady
  - lastTransitionTime: "2026-12-27T06:27:40Z"
    message: ""
    observedGeneration: 2
    reason: InstanceProfileReady
    status: "True"
    type: InstanceProfileReady
  - lastTransitionTime: "2026-12-27T06:27:40Z"
    message: ""
    observedGeneration: 2
    reason: ValidationSucceeded
    status: "True"
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-27T06:27:41Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  instanceProfile: sandbox_12185844185610044653
  securityGroups:
  - id: sg-00e958f8f8d71f605
    name: sandbox-nodes
  subnets:
  - id: subnet-0efdf9aa3c95bff08
    zone: us-west-2c
    zoneID: usw2-az3
  - id: subnet-074e180de1bc6812b
    zone: us-west-2a
    zoneID: usw2-az1
  - id: subnet-0edd0236fc785803a
    zone: us-west-2b
    zoneID: usw2-az2
  - id: subnet-0007886e1bd678b19
    zone: us-west-2d
    zoneID: usw2-az4
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  annotations:
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.sh/drift-requested: "true"
    lifecycle.karpenter.k8s.aws/drift-request-seen: 2026-12-27T06:25:54.198680082Z
      b5bea41b6c623f7c
    lifecycle.karpenter.k8s.aws/governed-by: AMIPolicy/soaking
  creationTimestamp: "2026-12-27T06:25:54Z"
  finalizers:
  - karpenter.k8s.aws/termination
  generation: 1
  labels:
    name: soaking
  name: soaking
  uid: 6715e68f-35ab-460d-9e2e-04cbd474482b
spec:
  amiSelectorTerms:
  - alias: al2023@latest
  metadataOptions:
    httpEndpoint: enabled
    httpProtocolIPv6: disabled
    httpPutResponseHopLimit: 1
    httpTokens: required
  role: KarpenterNodeRole
  securityGroupSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
  subnetSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
status:
  amis:
  - id: ami-04bba236e8233bc22
    name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: Exists
  - id: ami-053dfb2412750d4c9
    name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - arm64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: Exists
  - id: ami-054bab7b80d5ea4f2
    name: amazon-eks-node-al2023-arm64-standard-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - arm64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: DoesNotExist
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: DoesNotExist
  - id: ami-091e6e645986def09
    name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-gpu-count
      operator: DoesNotExist
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: DoesNotExist
  - id: ami-09ca4f0450e78a43d
    name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261227
    requirements:
    - key: kubernetes.io/arch
      operator: In
      values:
      - amd64
    - key: karpenter.k8s.aws/instance-accelerator-count
      operator: Exists
  conditions:
  - lastTransitionTime: "2026-12-27T06:25:54Z"
    message: ""
    observedGeneration: 1
    reason: AMIsReady
    status: "True"
    type: AMIsReady
  - lastTransitionTime: "2026-12-27T06:25:54Z"
    message: ""
    observedGeneration: 1
    reason: CapacityReservationsReady
    status: "True"
    type: CapacityReservationsReady
  - lastTransitionTime: "2026-12-27T06:25:54Z"
    message: ""
    observedGeneration: 1
    reason: PlacementGroupReady
    status: "True"
    type: PlacementGroupReady
  - lastTransitionTime: "2026-12-27T06:25:54Z"
    message: ""
    observedGeneration: 1
    reason: SubnetsReady
    status: "True"
    type: SubnetsReady
  - lastTransitionTime: "2026-12-27T06:25:54Z"
    message: ""
    observedGeneration: 1
    reason: SecurityGroupsReady
    status: "True"
    type: SecurityGroupsReady
  - lastTransitionTime: "2026-12-27T06:25:54Z"
    message: ""
    observedGeneration: 1
    reason: InstanceProfileReady
    status: "True"
    type: InstanceProfileReady
  - lastTransitionTime: "2026-12-27T06:25:54Z"
    message: ""
    observedGeneration: 1
    reason: ValidationSucceeded
    status: "True"
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-27T06:25:54Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  instanceProfile: sandbox_17756376521406465243
  securityGroups:
  - id: sg-00e958f8f8d71f605
    name: sandbox-nodes
  subnets:
  - id: subnet-074e180de1bc6812b
    zone: us-west-2a
    zoneID: usw2-az1
  - id: subnet-0edd0236fc785803a
    zone: us-west-2b
    zoneID: usw2-az2
  - id: subnet-0efdf9aa3c95bff08
    zone: us-west-2c
    zoneID: usw2-az3
  - id: subnet-0007886e1bd678b19
    zone: us-west-2d
    zoneID: usw2-az4
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    karpenter.sh/nodepool-hash: "7270726586554169473"
    karpenter.sh/nodepool-hash-version: v3
    lifecycle.karpenter.k8s.aws/asleep-until: "2026-12-27T14:42:31Z"
  creationTimestamp: "2026-12-27T06:27:29Z"
  generation: 1
  labels:
    name: asleep
  name: asleep
  uid: 17d67e07-24de-4522-9aa8-29d5757e35cb
spec:
  disruption:
    budgets:
    - nodes: 100%
    consolidateAfter: Never
    consolidationPolicy: WhenEmptyOrUnderutilized
  replicas: 1
  template:
    metadata: {}
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: asleep
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      - key: kubernetes.io/arch
        operator: In
        values:
        - amd64
      - key: kubernetes.io/os
        operator: In
        values:
        - linux
      - key: karpenter.k8s.aws/instance-cpu
        operator: In
        values:
        - "2"
status:
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:29Z"
    message: ""
    observedGeneration: 1
    reason: ValidationSucceeded
    status: "True"
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-27T06:27:31Z"
    message: ""
    observedGeneration: 1
    reason: NodeRegistrationHealthy
    status: "True"
    type: NodeRegistrationHealthy
  - lastTransitionTime: "2026-12-27T06:27:31Z"
    message: Launching nothing until 2026-12-27T14:42:31Z, because of lifecycle.karpenter.k8s.aws/asleep-until
    observedGeneration: 1
    reason: Asleep
    status: "False"
    type: NodeClassReady
  - lastTransitionTime: "2026-12-27T06:27:31Z"
    message: NodeClassReady=False
    observedGeneration: 1
    reason: UnhealthyDependents
    status: "False"
    type: Ready
  nodeClassObservedGeneration: 1
  nodes: 0
  resources:
    cpu: "0"
    ephemeral-storage: "0"
    memory: "0"
    nodes: "0"
    pods: "0"
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    karpenter.sh/nodepool-hash: "12526605736720022999"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-27T06:25:55Z"
  generation: 1
  labels:
    name: canary
  name: canary
  uid: a839540f-a99b-4251-8861-d73204d498e0
spec:
  disruption:
    budgets:
    - nodes: 100%
    consolidateAfter: Never
    consolidationPolicy: WhenEmptyOrUnderutilized
  replicas: 1
  template:
    metadata: {}
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: soaking
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      - key: kubernetes.io/arch
        operator: In
        values:
        - amd64
      - key: kubernetes.io/os
        operator: In
        values:
        - linux
      - key: karpenter.k8s.aws/instance-cpu
        operator: In
        values:
        - "2"
status:
  conditions:
  - lastTransitionTime: "2026-12-27T06:25:55Z"
    message: ""
    observedGeneration: 1
    reason: NodeClassReady
    status: "True"
    type: NodeClassReady
  - lastTransitionTime: "2026-12-27T06:25:55Z"
    message: ""
    observedGeneration: 1
    reason: ValidationSucceeded
    status: "True"
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-27T06:25:56Z"
    message: ""
    observedGeneration: 1
    reason: NodeRegistrationHealthy
    status: "True"
    type: NodeRegistrationHealthy
  - lastTransitionTime: "2026-12-27T06:25:55Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  nodeClassObservedGeneration: 1
  nodes: 1
  resources:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3891Mi
    nodes: "1"
    pods: "17"
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    karpenter.sh/drift-requested: "true"
    karpenter.sh/nodepool-hash: "12783636044297876931"
    karpenter.sh/nodepool-hash-version: v3
    lifecycle.karpenter.k8s.aws/drift-request-seen: 2026-12-27T06:27:28.357216738Z
      b5bea41b6c623f7c
    lifecycle.karpenter.k8s.aws/governed-by: DriftPolicy/cordoned
  creationTimestamp: "2026-12-27T06:27:25Z"
  generation: 1
  labels:
    name: cordoned
  name: cordoned
  uid: a6b4320d-5192-42bc-8b9b-ca7b29eafaf3
spec:
  disruption:
    budgets:
    - nodes: 100%
    consolidateAfter: Never
    consolidationPolicy: WhenEmptyOrUnderutilized
  replicas: 2
  template:
    metadata: {}
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: cordoned
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      - key: kubernetes.io/arch
        operator: In
        values:
        - amd64
      - key: kubernetes.io/os
        operator: In
        values:
        - linux
      - key: karpenter.k8s.aws/instance-cpu
        operator: In
        values:
        - "2"
status:
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:25Z"
    message: ""
    observedGeneration: 1
    reason: NodeClassReady
    status: "True"
    type: NodeClassReady
  - lastTransitionTime: "2026-12-27T06:27:26Z"
    message: ""
    observedGeneration: 1
    reason: ValidationSucceeded
    status: "True"
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-27T06:27:27Z"
    message: ""
    observedGeneration: 1
    reason: NodeRegistrationHealthy
    status: "True"
    type: NodeRegistrationHealthy
  - lastTransitionTime: "2026-12-27T06:27:26Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  nodeClassObservedGeneration: 1
  nodes: 2
  resources:
    cpu: "4"
    ephemeral-storage: 40Gi
    memory: 7782Mi
    nodes: "2"
    pods: "34"
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    karpenter.sh/nodepool-hash: "12526605736720022999"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-27T06:25:55Z"
  generation: 1
  labels:
    name: soaking
  name: soaking
  uid: f2af8617-a47e-4b37-be95-e431b0e891ce
spec:
  disruption:
    budgets:
    - nodes: 100%
    consolidateAfter: Never
    consolidationPolicy: WhenEmptyOrUnderutilized
  replicas: 1
  template:
    metadata: {}
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: soaking
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      - key: kubernetes.io/arch
        operator: In
        values:
        - amd64
      - key: kubernetes.io/os
        operator: In
        values:
        - linux
      - key: karpenter.k8s.aws/instance-cpu
        operator: In
        values:
        - "2"
status:
  conditions:
  - lastTransitionTime: "2026-12-27T06:25:55Z"
    message: ""
    observedGeneration: 1
    reason: ValidationSucceeded
    status: "True"
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-27T06:25:55Z"
    message: ""
    observedGeneration: 1
    reason: NodeClassReady
    status: "True"
    type: NodeClassReady
  - lastTransitionTime: "2026-12-27T06:25:56Z"
    message: ""
    observedGeneration: 1
    reason: NodeRegistrationHealthy
    status: "True"
    type: NodeRegistrationHealthy
  - lastTransitionTime: "2026-12-27T06:25:55Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  nodeClassObservedGeneration: 1
  nodes: 1
  resources:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3891Mi
    nodes: "1"
    pods: "17"
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    compatibility.karpenter.k8s.aws/cluster-name-tagged: "true"
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.k8s.aws/instance-profile-name: sandbox_17756376521406465243
    karpenter.k8s.aws/tagged: "true"
    karpenter.sh/nodepool-hash: "12526605736720022999"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-27T06:27:14Z"
  finalizers:
  - karpenter.sh/termination
  generateName: canary-
  generation: 1
  labels:
    karpenter.k8s.aws/ec2nodeclass: soaking
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: t
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "2500"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: t3
    karpenter.k8s.aws/instance-generation: "3"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "4096"
    karpenter.k8s.aws/instance-network-bandwidth: "256"
    karpenter.k8s.aws/instance-size: medium
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/nodepool: canary
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: t3.medium
    topology.k8s.aws/zone-id: usw2-az4
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2d
  name: canary-lhf67
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodePool
    name: canary
    uid: a839540f-a99b-4251-8861-d73204d498e0
  uid: da9563d6-4187-4bfa-a6f4-354f74cadac2
spec:
  expireAfter: 720h
  nodeClassRef:
    group: karpenter.k8s.aws
    kind: EC2NodeClass
    name: soaking
  requirements:
  - key: karpenter.k8s.aws/instance-cpu
    operator: In
    values:
    - "2"
  - key: karpenter.sh/nodepool
    operator: In
    values:
    - canary
  - key: karpenter.k8s.aws/ec2nodeclass
    operator: In
    values:
    - soaking
  - key: karpenter.sh/capacity-type
    operator: In
    values:
    - on-demand
  - key: kubernetes.io/arch
    operator: In
    values:
    - amd64
  - key: kubernetes.io/os
    operator: In
    values:
    - linux
  resources: {}
status:
  allocatable:
    cpu: 1930m
    ephemeral-storage: 17Gi
    memory: 3246Mi
    pods: "17"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3788Mi
    pods: "17"
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:14Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-27T06:27:15Z"
    message: ""
    observedGeneration: 1
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-27T06:27:16Z"
    message: ""
    observedGeneration: 1
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-27T06:27:16Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  imageID: ami-068764f70eebb63df
  nodeName: ip-10-3-0-8.us-west-2.compute.internal
  providerID: aws:///us-west-2d/i-05fb8e3ba3698db5d
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    compatibility.karpenter.k8s.aws/cluster-name-tagged: "true"
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.k8s.aws/instance-profile-name: sandbox_7301338020153022352
    karpenter.k8s.aws/tagged: "true"
    karpenter.sh/drift-requested: "true"
    karpenter.sh/nodepool-hash: "12783636044297876931"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-27T06:27:26Z"
  finalizers:
  - karpenter.sh/termination
  generateName: cordoned-
  generation: 1
  labels:
    karpenter.k8s.aws/ec2nodeclass: cordoned
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: t
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "2500"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: t3
    karpenter.k8s.aws/instance-generation: "3"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "4096"
    karpenter.k8s.aws/instance-network-bandwidth: "256"
    karpenter.k8s.aws/instance-size: medium
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/nodepool: cordoned
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: t3.medium
    topology.k8s.aws/zone-id: usw2-az4
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2d
  name: cordoned-tjlbs
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodePool
    name: cordoned
    uid: a6b4320d-5192-42bc-8b9b-ca7b29eafaf3
  uid: 8b8c83e7-f866-45a0-8599-07eb7cc266e5
spec:
  expireAfter: 720h
  nodeClassRef:
    group: karpenter.k8s.aws
    kind: EC2NodeClass
    name: cordoned
  requirements:
  - key: karpenter.sh/nodepool
    operator: In
    values:
    - cordoned
  - key: karpenter.k8s.aws/ec2nodeclass
    operator: In
    values:
    - cordoned
  - key: kubernetes.io/arch
    operator: In
    values:
    - amd64
  - key: kubernetes.io/os
    operator: In
    values:
    - linux
  - key: karpenter.k8s.aws/instance-cpu
    operator: In
    values:
    - "2"
  - key: karpenter.sh/capacity-type
    operator: In
    values:
    - on-demand
  resources: {}
status:
  allocatable:
    cpu: 1930m
    ephemeral-storage: 17Gi
    memory: 3246Mi
    pods: "17"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3788Mi
    pods: "17"
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:26Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-27T06:27:26Z"
    message: ""
    observedGeneration: 1
    reason: ConsistentStateFound
    status: "True"
    type: ConsistentStateFound
  - lastTransitionTime: "2026-12-27T06:27:27Z"
    message: ""
    observedGeneration: 1
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-27T06:27:27Z"
    message: ""
    observedGeneration: 1
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-27T06:27:28Z"
    message: DriftRequested
    observedGeneration: 1
    reason: DriftRequested
    status: "True"
    type: Drifted
  - lastTransitionTime: "2026-12-27T06:27:27Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  imageID: ami-015e2b11ef38ce124
  lastPodEventTime: "2026-12-27T06:27:27Z"
  nodeName: ip-10-3-0-10.us-west-2.compute.internal
  providerID: aws:///us-west-2d/i-066563e2fe5e5f9e5
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    compatibility.karpenter.k8s.aws/cluster-name-tagged: "true"
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.k8s.aws/instance-profile-name: sandbox_7301338020153022352
    karpenter.k8s.aws/tagged: "true"
    karpenter.sh/nodepool-hash: "12783636044297876931"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-27T06:27:26Z"
  finalizers:
  - karpenter.sh/termination
  generateName: cordoned-
  generation: 1
  labels:
    karpenter.k8s.aws/ec2nodeclass: cordoned
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: t
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "2500"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: t3
    karpenter.k8s.aws/instance-generation: "3"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "4096"
    karpenter.k8s.aws/instance-network-bandwidth: "256"
    karpenter.k8s.aws/instance-size: medium
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/nodepool: cordoned
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: t3.medium
    topology.k8s.aws/zone-id: usw2-az4
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2d
  name: cordoned-vvnqp
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodePool
    name: cordoned
    uid: a6b4320d-5192-42bc-8b9b-ca7b29eafaf3
  uid: a6b0b67b-6673-44ce-93f3-a8eee7d21097
spec:
  expireAfter: 720h
  nodeClassRef:
    group: karpenter.k8s.aws
    kind: EC2NodeClass
    name: cordoned
  requirements:
  - key: kubernetes.io/os
    operator: In
    values:
    - linux
  - key: karpenter.sh/nodepool
    operator: In
    values:
    - cordoned
  - key: karpenter.k8s.aws/ec2nodeclass
    operator: In
    values:
    - cordoned
  - key: karpenter.k8s.aws/instance-cpu
    operator: In
    values:
    - "2"
  - key: karpenter.sh/capacity-type
    operator: In
    values:
    - on-demand
  - key: kubernetes.io/arch
    operator: In
    values:
    - amd64
  resources: {}
status:
  allocatable:
    cpu: 1930m
    ephemeral-storage: 17Gi
    memory: 3246Mi
    pods: "17"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3788Mi
    pods: "17"
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:26Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-27T06:27:26Z"
    message: ""
    observedGeneration: 1
    reason: ConsistentStateFound
    status: "True"
    type: ConsistentStateFound
  - lastTransitionTime: "2026-12-27T06:27:27Z"
    message: ""
    observedGeneration: 1
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-27T06:27:27Z"
    message: ""
    observedGeneration: 1
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-27T06:27:28Z"
    message: DriftRequested
    observedGeneration: 1
    reason: DriftRequested
    status: "True"
    type: Drifted
  - lastTransitionTime: "2026-12-27T06:27:27Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  imageID: ami-015e2b11ef38ce124
  lastPodEventTime: "2026-12-27T06:27:27Z"
  nodeName: ip-10-3-0-9.us-west-2.compute.internal
  providerID: aws:///us-west-2d/i-0ac6848df5bbedaf1
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    compatibility.karpenter.k8s.aws/cluster-name-tagged: "true"
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.k8s.aws/instance-profile-name: sandbox_17756376521406465243
    karpenter.k8s.aws/tagged: "true"
    karpenter.sh/nodepool-hash: "12526605736720022999"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-27T06:25:55Z"
  finalizers:
  - karpenter.sh/termination
  generateName: soaking-
  generation: 1
  labels:
    karpenter.k8s.aws/ec2nodeclass: soaking
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: t
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "2500"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: t3
    karpenter.k8s.aws/instance-generation: "3"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "4096"
    karpenter.k8s.aws/instance-network-bandwidth: "256"
    karpenter.k8s.aws/instance-size: medium
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/nodepool: soaking
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: t3.medium
    topology.k8s.aws/zone-id: usw2-az4
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2d
  name: soaking-jj7vk
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodePool
    name: soaking
    uid: f2af8617-a47e-4b37-be95-e431b0e891ce
  uid: 11ff24c2-38db-4004-9010-c0925baf75da
spec:
  expireAfter: 720h
  nodeClassRef:
    group: karpenter.k8s.aws
    kind: EC2NodeClass
    name: soaking
  requirements:
  - key: karpenter.sh/nodepool
    operator: In
    values:
    - soaking
  - key: karpenter.k8s.aws/ec2nodeclass
    operator: In
    values:
    - soaking
  - key: karpenter.k8s.aws/instance-cpu
    operator: In
    values:
    - "2"
  - key: karpenter.sh/capacity-type
    operator: In
    values:
    - on-demand
  - key: kubernetes.io/arch
    operator: In
    values:
    - amd64
  - key: kubernetes.io/os
    operator: In
    values:
    - linux
  resources: {}
status:
  allocatable:
    cpu: 1930m
    ephemeral-storage: 17Gi
    memory: 3246Mi
    pods: "17"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3788Mi
    pods: "17"
  conditions:
  - lastTransitionTime: "2026-12-27T06:25:55Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-27T06:25:56Z"
    message: ""
    observedGeneration: 1
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-27T06:25:56Z"
    message: ""
    observedGeneration: 1
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-27T06:25:56Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  imageID: ami-091e6e645986def09
  nodeName: ip-10-3-0-4.us-west-2.compute.internal
  providerID: aws:///us-west-2d/i-046ac2e6ed94ed6ab
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-27T06:27:40Z"
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    binding: rolling
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: ip-10-0-0-5.us-west-2.compute.internal
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.large
    topology.k8s.aws/zone-id: usw2-az1
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2a
  name: ip-10-0-0-5.us-west-2.compute.internal
  uid: 4325c646-9c9c-4de2-8a3c-bd71c671eab5
spec:
  providerID: aws:///us-west-2a/i-09db99a92a0e272ab
status:
  addresses:
  - address: 10.0.0.5
    type: InternalIP
  - address: ip-10-0-0-5.us-west-2.compute.internal
    type: InternalDNS
  allocatable:
    cpu: 1940m
    ephemeral-storage: 20Gi
    memory: 7782Mi
    pods: "110"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 7782Mi
    pods: "110"
  conditions:
  - lastHeartbeatTime: "2026-12-27T06:27:40Z"
    lastTransitionTime: "2026-12-27T06:27:40Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: i-09db99a92a0e272ab-boot-0
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ami-015e2b11ef38ce124
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  creationTimestamp: "2026-12-27T06:27:40Z"
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    binding: rolling
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: ip-10-1-0-5.us-west-2.compute.internal
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.large
    topology.k8s.aws/zone-id: usw2-az2
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2b
  name: ip-10-1-0-5.us-west-2.compute.internal
  uid: 5ef39c52-e44e-4db0-917d-a2cb65474884
spec:
  providerID: aws:///us-west-2b/i-0618fe9e8ffa172ba
status:
  addresses:
  - address: 10.1.0.5
    type: InternalIP
  - address: ip-10-1-0-5.us-west-2.compute.internal
    type: InternalDNS
  allocatable:
    cpu: 1940m
    ephemeral-storage: 20Gi
    memory: 7782Mi
    pods: "110"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 7782Mi
    pods: "110"
  conditions:
  - lastHeartbeatTime: "2026-12-27T06:27:40Z"
    lastTransitionTime: "2026-12-27T06:27:40Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: i-0618fe9e8ffa172ba-boot-0
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ami-015e2b11ef38ce124
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.k8s.aws/instance-profile-name: sandbox_7301338020153022352
    karpenter.sh/drift-requested: "true"
    karpenter.sh/nodepool-hash: "12783636044297876931"
    karpenter.sh/nodepool-hash-version: v3
    lifecycle.karpenter.k8s.aws/cordoned-by: DriftPolicy/cordoned
  creationTimestamp: "2026-12-27T06:27:26Z"
  finalizers:
  - karpenter.sh/termination
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    karpenter.k8s.aws/ec2nodeclass: cordoned
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: t
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "2500"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: t3
    karpenter.k8s.aws/instance-generation: "3"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "4096"
    karpenter.k8s.aws/instance-network-bandwidth: "256"
    karpenter.k8s.aws/instance-size: medium
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/do-not-sync-taints: "true"
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: cordoned
    karpenter.sh/registered: "true"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: ip-10-3-0-10.us-west-2.compute.internal
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: t3.medium
    topology.k8s.aws/zone-id: usw2-az4
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2d
  name: ip-10-3-0-10.us-west-2.compute.internal
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodeClaim
    name: cordoned-tjlbs
    uid: 8b8c83e7-f866-45a0-8599-07eb7cc266e5
  uid: de2b6e78-e8d8-47bd-b45f-0733994fc584
spec:
  providerID: aws:///us-west-2d/i-066563e2fe5e5f9e5
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    timeAdded: "2026-12-27T06:27:28Z"
  unschedulable: true
status:
  addresses:
  - address: 10.3.0.10
    type: InternalIP
  - address: ip-10-3-0-10.us-west-2.compute.internal
    type: InternalDNS
  allocatable:
    cpu: 1940m
    ephemeral-storage: 20Gi
    memory: 3891Mi
    pods: "17"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3891Mi
    pods: "17"
  conditions:
  - lastHeartbeatTime: "2026-12-27T06:27:26Z"
    lastTransitionTime: "2026-12-27T06:27:26Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: i-066563e2fe5e5f9e5-boot-0
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ami-015e2b11ef38ce124
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.k8s.aws/instance-profile-name: sandbox_17756376521406465243
    karpenter.sh/nodepool-hash: "12526605736720022999"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-27T06:25:55Z"
  finalizers:
  - karpenter.sh/termination
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    karpenter.k8s.aws/ec2nodeclass: soaking
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: t
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "2500"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: t3
    karpenter.k8s.aws/instance-generation: "3"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "4096"
    karpenter.k8s.aws/instance-network-bandwidth: "256"
    karpenter.k8s.aws/instance-size: medium
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/do-not-sync-taints: "true"
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: soaking
    karpenter.sh/registered: "true"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: ip-10-3-0-4.us-west-2.compute.internal
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: t3.medium
    topology.k8s.aws/zone-id: usw2-az4
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2d
  name: ip-10-3-0-4.us-west-2.compute.internal
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodeClaim
    name: soaking-jj7vk
    uid: 11ff24c2-38db-4004-9010-c0925baf75da
  uid: 422b2d0f-615c-41e8-980a-343a2ea94333
spec:
  providerID: aws:///us-west-2d/i-046ac2e6ed94ed6ab
status:
  addresses:
  - address: 10.3.0.4
    type: InternalIP
  - address: ip-10-3-0-4.us-west-2.compute.internal
    type: InternalDNS
  allocatable:
    cpu: 1940m
    ephemeral-storage: 20Gi
    memory: 3891Mi
    pods: "17"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3891Mi
    pods: "17"
  conditions:
  - lastHeartbeatTime: "2026-12-27T06:25:55Z"
    lastTransitionTime: "2026-12-27T06:25:55Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: i-046ac2e6ed94ed6ab-boot-0
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ami-091e6e645986def09
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.k8s.aws/instance-profile-name: sandbox_17756376521406465243
    karpenter.sh/nodepool-hash: "12526605736720022999"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-27T06:27:14Z"
  finalizers:
  - karpenter.sh/termination
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    karpenter.k8s.aws/ec2nodeclass: soaking
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: t
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "2500"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: t3
    karpenter.k8s.aws/instance-generation: "3"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "4096"
    karpenter.k8s.aws/instance-network-bandwidth: "256"
    karpenter.k8s.aws/instance-size: medium
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/do-not-sync-taints: "true"
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: canary
    karpenter.sh/registered: "true"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: ip-10-3-0-8.us-west-2.compute.internal
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: t3.medium
    topology.k8s.aws/zone-id: usw2-az4
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2d
  name: ip-10-3-0-8.us-west-2.compute.internal
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodeClaim
    name: canary-lhf67
    uid: da9563d6-4187-4bfa-a6f4-354f74cadac2
  uid: 343b633f-2032-4bca-ad95-fdce9ba5323d
spec:
  providerID: aws:///us-west-2d/i-05fb8e3ba3698db5d
status:
  addresses:
  - address: 10.3.0.8
    type: InternalIP
  - address: ip-10-3-0-8.us-west-2.compute.internal
    type: InternalDNS
  allocatable:
    cpu: 1940m
    ephemeral-storage: 20Gi
    memory: 3891Mi
    pods: "17"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3891Mi
    pods: "17"
  conditions:
  - lastHeartbeatTime: "2026-12-27T06:27:14Z"
    lastTransitionTime: "2026-12-27T06:27:14Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: i-05fb8e3ba3698db5d-boot-0
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ami-068764f70eebb63df
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    karpenter.k8s.aws/ec2nodeclass-hash: "13154330683030607322"
    karpenter.k8s.aws/ec2nodeclass-hash-version: v6
    karpenter.k8s.aws/instance-profile-name: sandbox_7301338020153022352
    karpenter.sh/nodepool-hash: "12783636044297876931"
    karpenter.sh/nodepool-hash-version: v3
    lifecycle.karpenter.k8s.aws/cordoned-by: DriftPolicy/cordoned
  creationTimestamp: "2026-12-27T06:27:26Z"
  finalizers:
  - karpenter.sh/termination
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    karpenter.k8s.aws/ec2nodeclass: cordoned
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: t
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "2500"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: t3
    karpenter.k8s.aws/instance-generation: "3"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "4096"
    karpenter.k8s.aws/instance-network-bandwidth: "256"
    karpenter.k8s.aws/instance-size: medium
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/do-not-sync-taints: "true"
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: cordoned
    karpenter.sh/registered: "true"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: ip-10-3-0-9.us-west-2.compute.internal
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: t3.medium
    topology.k8s.aws/zone-id: usw2-az4
    topology.kubernetes.io/region: us-west-2
    topology.kubernetes.io/zone: us-west-2d
  name: ip-10-3-0-9.us-west-2.compute.internal
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodeClaim
    name: cordoned-vvnqp
    uid: a6b0b67b-6673-44ce-93f3-a8eee7d21097
  uid: 9d6b483c-371f-47d2-9ff6-70a7ac94f5e7
spec:
  providerID: aws:///us-west-2d/i-0ac6848df5bbedaf1
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    timeAdded: "2026-12-27T06:27:28Z"
  unschedulable: true
status:
  addresses:
  - address: 10.3.0.9
    type: InternalIP
  - address: ip-10-3-0-9.us-west-2.compute.internal
    type: InternalDNS
  allocatable:
    cpu: 1940m
    ephemeral-storage: 20Gi
    memory: 3891Mi
    pods: "17"
  capacity:
    cpu: "2"
    ephemeral-storage: 20Gi
    memory: 3891Mi
    pods: "17"
  conditions:
  - lastHeartbeatTime: "2026-12-27T06:27:26Z"
    lastTransitionTime: "2026-12-27T06:27:26Z"
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: i-0ac6848df5bbedaf1-boot-0
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ami-015e2b11ef38ce124
    systemUUID: ""
---
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: AMIPolicy
metadata:
  creationTimestamp: "2026-12-27T06:25:54Z"
  generation: 3
  name: soaking
  uid: 6c2e0a7e-fa55-416c-a114-cd545f38ea4e
spec:
  approval: Automatic
  health:
    joinTimeout: 10m
    maxFailedNodes: 1
  nodeClassSelector:
    matchLabels:
      name: soaking
  stages:
  - minNodes: 1
    name: canary
    nodePoolSelector:
      matchLabels:
        name: canary
    soak: 1h
status:
  conditions:
  - lastTransitionTime: "2026-12-27T06:25:54Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-27T06:26:07Z"
    message: 'EC2NodeClass soaking: Release v20261229 soaks in stage canary until
      2026-12-27T07:27:16Z'
    observedGeneration: 3
    reason: Soaking
    status: "True"
    type: Progressing
  nodeClasses:
  - candidate:
      firstSeen: "2026-12-27T06:26:07Z"
      healthyNodes: 1
      images:
      - created: "2026-12-27T06:26:06Z"
        id: ami-027242232b7b063c1
        name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261229
        requirements: karpenter.k8s.aws/instance-accelerator-count,kubernetes.io/arch
          in (amd64)
      - created: "2026-12-27T06:26:06Z"
        id: ami-036bc483aad308651
        name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261229
        requirements: karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch in (arm64)
      - created: "2026-12-27T06:26:06Z"
        id: ami-068764f70eebb63df
        name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261229
        requirements: '!karpenter.k8s.aws/instance-accelerator-count,!karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch
          in (amd64)'
      - created: "2026-12-27T06:26:06Z"
        id: ami-09f24c3e452a34c0d
        name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261229
        requirements: karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch in (amd64)
      - created: "2026-12-27T06:26:06Z"
        id: ami-09ff8d3263a6a8f8f
        name: amazon-eks-node-al2023-arm64-standard-1.34-v20261229
        requirements: '!karpenter.k8s.aws/instance-accelerator-count,!karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch
          in (arm64)'
      name: v20261229
      nodePools:
      - canary
      nodes: 1
      soakingSince: "2026-12-27T06:27:16Z"
      stage: canary
    message: Release v20261229 soaks in stage canary until 2026-12-27T07:27:16Z
    name: soaking
    nodes: 2
    previous:
    - firstSeen: "2026-12-27T06:25:54Z"
      images:
      - created: "2026-11-27T06:25:48Z"
        id: ami-015e2b11ef38ce124
        name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261127
        requirements: '!karpenter.k8s.aws/instance-accelerator-count,!karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch
          in (amd64)'
      - created: "2026-11-27T06:25:48Z"
        id: ami-0435fac1e82cdd069
        name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261127
        requirements: karpenter.k8s.aws/instance-accelerator-count,kubernetes.io/arch
          in (amd64)
      - created: "2026-11-27T06:25:48Z"
        id: ami-04c62263c6771ba11
        name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261127
        requirements: karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch in (amd64)
      - created: "2026-11-27T06:25:48Z"
        id: ami-0f22489d965b92eec
        name: amazon-eks-node-al2023-arm64-standard-1.34-v20261127
        requirements: '!karpenter.k8s.aws/instance-accelerator-count,!karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch
          in (arm64)'
      - created: "2026-11-27T06:25:48Z"
        id: ami-0f764aa3667a8fd22
        name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261127
        requirements: karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch in (arm64)
      name: v20261127
      nodes: 0
    reason: Soaking
    rejected:
    - failedImageIDs:
      - ami-0fbc41b31f73db6e6
      firstSeen: "2026-12-27T06:25:59Z"
      imageIDs:
      - ami-01d46c47e5d4c319e
      - ami-0480a4cd2cde91054
      - ami-0acbbef4067ca0e2e
      - ami-0b93577dda33158b2
      - ami-0fbc41b31f73db6e6
      message: 1 node failed (canary-sr2m8 NeverJoined)
      name: v20261228
      nodes: 0
      reason: Unhealthy
      time: "2026-12-27T06:26:06Z"
    selection:
      family: AL2023
      kubernetesVersion: "1.34"
      terms: 362a7b43669faab9
    stable:
      firstSeen: "2026-12-27T06:25:55Z"
      images:
      - created: "2026-12-27T06:25:54Z"
        id: ami-04bba236e8233bc22
        name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261227
        requirements: karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch in (amd64)
      - created: "2026-12-27T06:25:54Z"
        id: ami-053dfb2412750d4c9
        name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261227
        requirements: karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch in (arm64)
      - created: "2026-12-27T06:25:54Z"
        id: ami-054bab7b80d5ea4f2
        name: amazon-eks-node-al2023-arm64-standard-1.34-v20261227
        requirements: '!karpenter.k8s.aws/instance-accelerator-count,!karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch
          in (arm64)'
      - created: "2026-12-27T06:25:54Z"
        id: ami-091e6e645986def09
        name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261227
        requirements: '!karpenter.k8s.aws/instance-accelerator-count,!karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch
          in (amd64)'
      - created: "2026-12-27T06:25:54Z"
        id: ami-09ca4f0450e78a43d
        name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261227
        requirements: karpenter.k8s.aws/instance-accelerator-count,kubernetes.io/arch
          in (amd64)
      name: v20261227
      nodes: 1
      proven: true
    uid: 6715e68f-35ab-460d-9e2e-04cbd474482b
    until: "2026-12-27T07:27:16Z"
    waiting:
    - firstSeen: "2026-12-27T06:27:25Z"
      images:
      - created: "2026-12-27T06:27:23Z"
        id: ami-01c0f3d0cc51bf566
        name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261230
        requirements: karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch in (amd64)
      - created: "2026-12-27T06:27:23Z"
        id: ami-04c235c2d7da5e79e
        name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261230
        requirements: '!karpenter.k8s.aws/instance-accelerator-count,!karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch
          in (amd64)'
      - created: "2026-12-27T06:27:23Z"
        id: ami-062dcd2d948b11ddf
        name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261230
        requirements: karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch in (arm64)
      - created: "2026-12-27T06:27:23Z"
        id: ami-06500b0ba74012352
        name: amazon-eks-node-al2023-arm64-standard-1.34-v20261230
        requirements: '!karpenter.k8s.aws/instance-accelerator-count,!karpenter.k8s.aws/instance-gpu-count,kubernetes.io/arch
          in (arm64)'
      - created: "2026-12-27T06:27:23Z"
        id: ami-0d192a54ffe0d0de5
        name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261230
        requirements: karpenter.k8s.aws/instance-accelerator-count,kubernetes.io/arch
          in (amd64)
      name: v20261230
      nodes: 0
  observedGeneration: 3
---
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: DriftPolicy
metadata:
  creationTimestamp: "2026-12-27T06:27:25Z"
  generation: 1
  name: cordoned
  uid: 6107944e-7a9b-4e2c-aab2-b057e3377c5c
spec:
  cordon:
    maxNodes: 2
    mode: NoSchedule
  nodePoolSelector:
    matchLabels:
      name: cordoned
status:
  blocked: 2
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:26Z"
    message: governing 1 NodePool(s)
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  cordoned: 2
  drifted: 2
  forced: 0
  maintenance: Open
  nodePools:
  - blocked: 2
    cordoned: 2
    drifted: 2
    message: 'node ip-10-3-0-10.us-west-2.compute.internal is held: pod default/cordoned-5c69c58cc6-p2zrs
      has karpenter.sh/do-not-disrupt'
    name: cordoned
    reason: Blocked
  observedGeneration: 1
---
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: NodeGroupBinding
metadata:
  creationTimestamp: "2026-12-27T06:27:41Z"
  finalizers:
  - lifecycle.karpenter.k8s.aws/node-groups
  generation: 1
  name: rolling
  uid: d7bb9a07-232a-40d4-bf06-acbe153c5a9e
spec:
  autoScalingGroupSelectorTerms:
  - tags:
      binding: rolling
  drain:
    by: Karpenter
    timeout: 30m
  managedNodeGroupSelectorTerms:
  - tags:
      binding: rolling
  nodeClassRef:
    name: rolling
  replace:
    enabled: true
    joinTimeout: 1h
    maxSurge: 1
  updateLaunchTemplate: Immediately
status:
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:41Z"
    message: 'AutoScalingGroup/rolling: waiting for instance i-02f224e6262583064 to
      become a Ready Node'
    observedGeneration: 1
    reason: AwaitingNode
    status: "False"
    type: UpToDate
  - lastTransitionTime: "2026-12-27T06:27:41Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  groups:
  - change:
      ami: ami-091e6e645986def09
      seen: true
      writtenAt: "2026-12-27T06:27:41Z"
    currentAMI: ami-091e6e645986def09
    instances: 3
    kind: AutoScalingGroup
    lastGoodAMI: ami-015e2b11ef38ce124
    launchHook: true
    message: waiting for instance i-02f224e6262583064 to become a Ready Node
    name: rolling
    reason: AwaitingNode
    roll:
      ami: ami-091e6e645986def09
      id: f2c29ba6-e398-a567-82e6-c1b76229aabe
      maxHealthyPercentage: 100
      skipMatching: true
      startedAt: "2026-12-27T06:27:42Z"
    terminationHook: Installed
    until: "2026-12-27T07:27:42Z"
    updatedInstances: 0
    wantedAMI: ami-091e6e645986def09
  instances: 3
  observedGeneration: 1
  updatedInstances: 0
---
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: TurndownSchedule
metadata:
  creationTimestamp: "2026-12-27T06:27:31Z"
  finalizers:
  - lifecycle.karpenter.k8s.aws/turndown
  generation: 1
  name: asleep
  uid: 300f9cb9-0a65-45c7-a943-3d62fcac9218
spec:
  autoScalingGroupSelectorTerms:
  - name: asleep
  controller: KeepOneNode
  drainTimeout: 15m
  dryRun: false
  nodePoolSelector:
    matchLabels:
      name: asleep
  override:
    state: Asleep
    until: "2026-12-27T14:27:31Z"
  sleep: 0 20 * * *
  wake: 0 5 * * *
status:
  conditions:
  - lastTransitionTime: "2026-12-27T06:27:40Z"
    message: Asleep until 2026-12-27T14:27:31Z
    observedGeneration: 1
    reason: Asleep
    status: "True"
    type: Asleep
  - lastTransitionTime: "2026-12-27T06:27:31Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  nextTransition:
    state: Awake
    time: "2026-12-27T14:27:31Z"
  nodeGroups:
  - kind: AutoScalingGroup
    name: asleep
    saved:
      desired: 2
      max: 4
      min: 2
  nodePools:
  - asleep
  observedGeneration: 1
  state: Asleep
  wakeCommands:
  - aws autoscaling update-auto-scaling-group --region us-west-2 --auto-scaling-group-name
    asleep --min-size 2 --max-size 4 --desired-capacity 2
  warnings:
  - no pod in kube-system is labelled k8s-app=kube-dns, so no node is kept for cluster
    DNS
