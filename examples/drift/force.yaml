# Jobs get three days to finish on a drifted node. After that it is replaced anyway, while people are at work.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: DriftPolicy
metadata:
  name: batch
spec:
  nodePoolSelector:
    matchLabels: {team: batch}
  cordon: {}
  force:
    after: 3d
    windows:
      - {schedule: "0 10 * * MON-THU", duration: 5h, timeZone: America/New_York}
