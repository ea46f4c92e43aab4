# Drifted nodes of every NodePool are replaced only early on Saturdays, and not over the new year.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: DriftPolicy
metadata:
  name: saturdays
spec:
  nodePoolSelector: {}
  maintenance:
    windows:
      - {schedule: "0 2 * * SAT", duration: 4h, timeZone: Europe/Berlin}
    freezes:
      - {start: "2026-12-20T00:00:00Z", end: "2027-01-04T00:00:00Z"}
