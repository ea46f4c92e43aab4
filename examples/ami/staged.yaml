# Every change to a class, a new release or an edit, is tried on one node, then on a quarter of them, and then on the rest.
# It is rolled back if the nodes or their workloads fail.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: AMIPolicy
metadata:
  name: default
spec:
  nodeClassSelector:
    matchLabels: {name: default} # A label of the EC2NodeClass. Write {} for every class.
  nodeClassEdits: Staged
  stages:
    - {name: one, nodes: 1, soak: 1h}
    - {name: quarter, nodes: "25%", soak: 24h}
