# Only the NodePools labelled hours=office sleep. This needs no IAM beyond stock Karpenter's.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: TurndownSchedule
metadata:
  name: office-hours
spec:
  sleep: "0 19 * * MON-FRI"
  wake: "30 7 * * MON-FRI"
  timeZone: Europe/Berlin
  nodePoolSelector:
    matchLabels: {hours: office}
  drainTimeout: 1h
