# The same nights with no node at all. Scheduled actions in AWS bring the groups back, and the controller with them.
# Read "Sleep mode" in docs/turndown.md, look at status.dryRun, and then remove dryRun.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: TurndownSchedule
metadata:
  name: nights
spec:
  sleep: "0 20 * * MON-FRI"
  wake: "0 5 * * MON-FRI"
  timeZone: America/New_York
  nodePoolSelector: {}
  autoScalingGroupSelectorTerms:
    - tags: {role: addons}
  managedNodeGroupSelectorTerms:
    - name: karpenter
    - name: coredns
  controller: Sleep
  dryRun: true
