{{ include "karpenter-lifecycle.kindRole" (dict "root" $ "resource" "amipolicies" "writes" "nodeclassrevisions") }}
