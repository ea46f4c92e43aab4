{{ include "karpenter-lifecycle.kindRole" (dict "root" $ "resource" "driftpolicies") }}
