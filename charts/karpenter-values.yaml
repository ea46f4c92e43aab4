# Values for Karpenter's own chart, which swap its image for ours and change nothing else.
# That chart pins stock's image by digest, and a digest wins over a tag: it has to be replaced too, or emptied.
controller:
  image:
    repository: registry.example.com/karpenter-lifecycle
    tag: v0.1.0
    digest: ""
