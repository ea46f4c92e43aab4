# The service account that Karpenter's chart runs the controller as.
serviceAccount:
  name: karpenter
  # Empty means the namespace of this release.
  namespace: ""
