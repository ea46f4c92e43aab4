# Running jobs finish, and no new ones land on drifted nodes. Nothing is ever interrupted.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: DriftPolicy
metadata:
  name: ci
spec:
  nodePoolSelector:
    matchLabels: {team: ci}
  cordon:
    maxNodes: "50%"
