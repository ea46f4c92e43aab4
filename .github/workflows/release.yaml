# Publishes to the registry in the repository variable REGISTRY. The secrets REGISTRY_USERNAME and
# REGISTRY_PASSWORD log in to it; without them the workflow's own token is used, which suits GitHub's registry.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  test:
    uses: ./.github/workflows/ci.yaml
  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      VERSION: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: azure/setup-helm@v4
      - name: Log in
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY to the host of an OCI registry}"
          printenv PASSWORD | docker login "$REGISTRY" --username "$USERNAME" --password-stdin
          printenv PASSWORD | helm registry login "$REGISTRY" --username "$USERNAME" --password-stdin
      - name: Build the archives and the chart
        run: |
          make archives VERSION="$VERSION"
          helm package charts/karpenter-lifecycle --version "${VERSION#v}" --app-version "$VERSION" --destination dist
      - name: Publish the image and the chart
        run: |
          make push VERSION="$VERSION" IMAGE="$REGISTRY/${GITHUB_REPOSITORY,,}"
          helm push dist/*.tgz "oci://$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/charts"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$VERSION" --generate-notes dist/*.tar.gz dist/*.tgz dist/checksums.txt dist/karpenter-values.yaml
