# Sleeps at night and over the holidays, and stays up for a load test. A developer in a labelled namespace can wake it:
#   kubectl karpenter turndown wake -n NAMESPACE deployment/NAME --for 2h
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: TurndownSchedule
metadata:
  name: team
spec:
  sleep: "0 20 * * MON-FRI"
  wake: "0 7 * * MON-FRI"
  timeZone: Europe/Berlin
  nodePoolSelector: {}
  exceptions:
    - {state: Asleep, from: "2026-12-24", to: "2027-01-01", reason: holidays}
    - {state: Awake, from: "2027-01-12T20:00", to: "2027-01-13T07:00", reason: load test}
  keepAwake:
    namespaceSelector:
      matchLabels: {keep-awake: "true"}
    maxDuration: 12h
