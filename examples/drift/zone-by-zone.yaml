# Nodes are replaced after three weeks, on weekday nights, one zone at a time.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: DriftPolicy
metadata:
  name: databases
spec:
  nodePoolSelector:
    matchLabels: {team: databases}
  maxNodeAge: 21d
  sequence:
    label: topology.kubernetes.io/zone
    pause: 10m
  maintenance:
    windows:
      - {schedule: "0 1 * * MON-FRI", duration: 4h, timeZone: Europe/Berlin}
