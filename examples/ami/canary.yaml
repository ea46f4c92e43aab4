# Unattended patching: a release waits three days, soaks for a day in the canary pools, and then reaches every node.
# It is rolled back if the nodes or their workloads fail.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: AMIPolicy
metadata:
  name: default
spec:
  nodeClassSelector:
    matchLabels: {name: default} # A label of the EC2NodeClass, whose alias should be al2023@latest or the like.
  minimumAge: 3d
  stages:
    - name: canary
      nodePoolSelector:
        matchLabels: {ring: canary} # A label of the NodePool itself, not of its template.
      soak: 24h
