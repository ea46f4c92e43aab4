# Joins an RKE2 cluster, from any image that has cloud-init and curl. The controller needs no cluster endpoint, only a
# Secret in its namespace, with the contents of a server's /var/lib/rancher/rke2/server/node-token:
#   kubectl -n kube-system create secret generic rke2-join --from-literal=server=https://10.0.0.10:9345 --from-file=token=node-token
#   kubectl -n kube-system label secret rke2-join lifecycle.karpenter.k8s.aws/userdata=true
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: rke2
spec:
  amiFamily: Custom
  amiSelectorTerms:
    - id: ami-0123456789abcdef0
  role: KarpenterNodeRole
  subnetSelectorTerms:
    - tags: {karpenter.sh/discovery: my-cluster}
  securityGroupSelectorTerms:
    - tags: {karpenter.sh/discovery: my-cluster}
  kubelet:
    maxPods: 110 # the default is what the VPC CNI allows
  userData: |
    ## template: karpenter
    #!/bin/bash
    set -euo pipefail

    install -D -m 0600 /dev/null /etc/rancher/rke2/config.yaml
    cat >/etc/rancher/rke2/config.yaml <<'END'
    server: {{ secret "rke2-join" "server" | trim | toYaml }}
    token: {{ secret "rke2-join" "token" | trim | toYaml }}
    kubelet-arg:
    {{ toYaml .KubeletArgs }}
    END
    provider_id="aws:///$(cloud-init query v1.availability_zone)/$(cloud-init query v1.instance_id)"
    echo "- --provider-id=$provider_id" >>/etc/rancher/rke2/config.yaml

    # The channel gives the newest patch release. INSTALL_RKE2_VERSION pins the one that the servers run.
    curl -sfL https://get.rke2.io | INSTALL_RKE2_TYPE=agent INSTALL_RKE2_CHANNEL=v{{ .KubernetesVersion }} sh -
    systemctl enable --now rke2-agent.service
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: rke2
spec:
  template:
    metadata:
      labels: {team: batch}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: rke2}
      taints:
        - {key: dedicated, value: batch, effect: NoSchedule}
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
