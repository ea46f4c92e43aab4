# Rolls large groups a quarter at a time, and leaves draining to aws-node-termination-handler in queue mode.
# Keep the hook karpenter-lifecycle-launch out of its EventBridge rule, or it admits each replacement before its pods are judged.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: NodeGroupBinding
metadata:
  name: workers
spec:
  nodeClassRef:
    name: default
  autoScalingGroupSelectorTerms:
    - tags: {aws-node-termination-handler/managed: "*"}
  updateLaunchTemplate: InWindow
  maintenance:
    windows:
      - {schedule: "0 22 * * MON-THU", duration: 6h}
  replace:
    maxSurge: 25%
    joinTimeout: 15m
  drain:
    by: External
