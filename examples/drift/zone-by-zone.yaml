# Drifted nodes are replaced on weekday nights, one zone at a time.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: DriftPolicy
metadata:
  name: databases
spec:
  nodePoolSelector:
    matchLabels: {team: databases}
  sequence:
    label: topology.kubernetes.io/zone
    pause: 10m
  maintenance:
    windows:
      - {schedule: "0 1 * * MON-FRI", duration: 4h, timeZone: Europe/Berlin}
