# Has EKS update a managed node group whenever the NodePool "default" would let its own nodes drift.
# It starts as a dry run: read status.groups[].plan, then remove dryRun.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: NodeGroupBinding
metadata:
  name: critical
spec:
  nodeClassRef:
    name: default
  managedNodeGroupSelectorTerms:
    - name: critical
  nodePoolRef:
    name: default
  dryRun: true
