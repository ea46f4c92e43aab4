# A smoke test for every node: can a pod resolve a Service's name, and reach the API server through that Service?
# An AMIPolicy judges it as it does any workload, so a release on which it is not Ready is rejected.
# Apply it before the release arrives, so that it has healthy pods on stable nodes to compare with.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-smoke-test
  namespace: kube-system
spec:
  selector:
    matchLabels: {app: node-smoke-test}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {app: node-smoke-test}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}]
      tolerations: [{operator: Exists}]
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: probe
          image: curlimages/curl:8.11.1 # Any image with curl and sleep will do. Prefer a copy in your own registry.
          command: [sleep, infinity]
          readinessProbe:
            exec:
              # Any answer passes, even 401: by then DNS, the CNI, the Service's routing and TLS have all worked.
              command: [curl, --silent, --show-error, --max-time, "5", --cacert, /cluster/ca.crt, "https://kubernetes.default.svc/livez"]
            periodSeconds: 20
            timeoutSeconds: 10
          resources:
            requests: {cpu: 5m, memory: 16Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: cluster, mountPath: /cluster, readOnly: true}]
      volumes:
        - name: cluster
          projected:
            sources: [{configMap: {name: kube-root-ca.crt}}]
