apiVersion: v2
name: karpenter-lifecycle
description: CRDs and roles for karpenter-lifecycle. Install it beside Karpenter's own chart.
type: application
version: 0.1.0
