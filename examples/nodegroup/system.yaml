# Keeps the groups that run Karpenter and cluster DNS on the AMI of the EC2NodeClass "default".
# New instances get it at once. Running ones are replaced on Saturday nights, one at a time.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: NodeGroupBinding
metadata:
  name: system
spec:
  nodeClassRef:
    name: default
  autoScalingGroupSelectorTerms:
    - tags: {role: system}
  maintenance:
    windows:
      - {schedule: "0 2 * * SAT", duration: 4h, timeZone: Europe/Berlin}
