# Adopts each release within one poll, and rolls it back if nodes fail on it. For development clusters.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: AMIPolicy
metadata:
  name: immediate
spec:
  nodeClassSelector:
    matchLabels: {environment: development}
