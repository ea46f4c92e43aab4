# A development cluster that sleeps on weekday nights and through the weekend.
# It keeps the nodes that the controller and cluster DNS run on, so an override works at any hour.
apiVersion: lifecycle.karpenter.k8s.aws/v1alpha1
kind: TurndownSchedule
metadata:
  name: nights
spec:
  sleep: "0 20 * * MON-FRI"
  wake: "0 5 * * MON-FRI"
  timeZone: America/New_York
  nodePoolSelector: {}
  managedNodeGroupSelectorTerms:
    - name: karpenter
    - name: coredns
