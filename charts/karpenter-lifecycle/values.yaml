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

# A PrometheusRule, for the Prometheus Operator. Karpenter's own chart has the ServiceMonitor.
alerts:
  enabled: false
  # Labels of the PrometheusRule, for a Prometheus that selects its rules by label.
  labels: {}
  # How long a rollout or a node group may wait for something other than a time before it counts as stalled.
  stalledFor: 6h
  # The age in days at which the release that a class launches counts as stale.
  staleAMIDays: 60

# A ConfigMap with a Grafana dashboard, labelled for the sidecar of Grafana's chart.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
