# Two stages, a person's approval, and changes only in office hours outside the year-end freeze.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: AMIPolicy
metadata:
  name: production
spec:
  nodeClassSelector:
    matchLabels: {environment: production}
  minimumAge: 2d
  stages:
    - name: canary
      nodePoolSelector: {matchLabels: {ring: canary}}
      soak: 24h
    - name: batch
      nodePoolSelector: {matchLabels: {ring: batch}}
      soak: 12h
      minNodes: 5
  health: {joinTimeout: 8m, maxFailedNodes: 3}
  approval: Manual
  approved: [v20261201]
  blocked: [v20261115]
  maintenance:
    windows:
      - {schedule: "0 9 * * MON-THU", duration: 6h, timeZone: Europe/Berlin}
    freezes:
      - {start: "2026-12-20T00:00:00Z", end: "2027-01-04T00:00:00Z"}
