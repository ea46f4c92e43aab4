# The service account that Karpenter's chart runs the controller as.
serviceAccount:
  name: karpenter
  # Empty means the namespace of this release.
  namespace: ""

userData:
  secrets:
    # Lets the controller list Secrets in its own namespace, for the `secret` function of userData templates.
    # It asks only for labelled ones, but RBAC cannot select by label: to narrow the grant itself, give names.
    enabled: true
    names: []
