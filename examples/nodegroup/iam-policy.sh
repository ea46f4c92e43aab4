#!/usr/bin/env bash
# Prints iam-policy.json for one cluster, with the launch templates and instance roles that its groups have now.
# It only reads AWS, in the AWS CLI's current account and region. It needs the AWS CLI, jq and envsubst.
set -euo pipefail

if [ $# -ne 1 ]; then
  echo "usage: $0 CLUSTER_NAME" >&2
  exit 2
fi
export CLUSTER_NAME=$1 AWS_DEFAULT_OUTPUT=json

cluster=$(aws eks describe-cluster --name "$CLUSTER_NAME" --query cluster.arn --output text)
IFS=: read -r _ AWS_PARTITION _ AWS_REGION AWS_ACCOUNT_ID _ <<<"$cluster"
export AWS_PARTITION AWS_REGION AWS_ACCOUNT_ID

templates='' roles=''

# The groups behind managed node groups launch from EKS's own templates, which the controller never changes.
groups=$(aws autoscaling describe-auto-scaling-groups --filters "Name=tag-key,Values=kubernetes.io/cluster/$CLUSTER_NAME" | jq -r '
  .AutoScalingGroups[] | select(all(.Tags[]; .Key != "eks:nodegroup-name"))
  | .LaunchTemplate // .MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification // empty
  | .LaunchTemplateId + "," + (.Version // "$Default")')
for group in $groups; do
  templates+=" ${group%,*}"
  profile=$(aws ec2 describe-launch-template-versions --launch-template-id "${group%,*}" --versions "${group#*,}" |
    jq -r '.LaunchTemplateVersions[0].LaunchTemplateData.IamInstanceProfile | .Name // .Arn // empty')
  if [ -n "$profile" ]; then
    roles+=" $(aws iam get-instance-profile --instance-profile-name "${profile##*/}" --query 'InstanceProfile.Roles[].Arn' --output text)"
  fi
done

# A managed node group needs neither unless it has a launch template of its own, which EKS may check on any update.
groups=$(aws eks list-nodegroups --cluster-name "$CLUSTER_NAME" --query nodegroups --output text)
for group in $groups; do
  described=$(aws eks describe-nodegroup --cluster-name "$CLUSTER_NAME" --nodegroup-name "$group" | jq '.nodegroup | select(.launchTemplate)')
  templates+=" $(jq -r .launchTemplate.id <<<"$described")"
  roles+=" $(jq -r .nodeRole <<<"$described")"
done

envsubst <"$(dirname "$0")/iam-policy.json" | jq --arg templates "$templates" --arg roles "$roles" '
  def words: [scan("[^\\s]+")] | unique;
  .Statement |= map(
    if .Sid == "PassLaunchCheckRole" then
      .Resource = ($roles | words)
    elif .Sid == "VersionLaunchTemplates" then
      ., (.Resource as $all | del(.Condition) | .Sid = "VersionNamedLaunchTemplates" | .Resource = ($templates | words | map(($all | rtrimstr("*")) + .)))
    else . end
    | select(.Resource != []))'
