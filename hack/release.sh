#!/usr/bin/env bash
# Builds what a release publishes. The Makefile calls it, and sets VERSION, DIST, PLATFORMS, TOOLS and Go's flags.
#
#   image      the OCI layout, in $DIST/image
#   push       that layout to $IMAGE:$VERSION, and $DIST/karpenter-values.yaml, which pins it in Karpenter's chart
#   archives   one archive per platform, and their checksums
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "error: $*" >&2
  exit 1
}

# compile COMMAND PLATFORM prints the directory that it built into.
compile() {
  local directory="$DIST/${2/\//_}"
  echo "Building $1 for $2" >&2
  GOOS=${2%/*} GOARCH=${2#*/} go build -ldflags "-s -w -X $(go list -m)/pkg/version.release=$VERSION" -o "$directory/" "./cmd/$1" || return
  echo "$directory"
}

image() {
  local binaries=() platform directory
  for platform in $PLATFORMS; do
    if [[ $platform == linux/* ]]; then
      directory=$(compile controller "$platform")
      binaries+=("${platform#*/}=$directory/controller")
    fi
  done
  [[ ${#binaries[@]} -gt 0 ]] || fail "PLATFORMS names no Linux platform; add linux/amd64 or linux/arm64"
  rm -rf "$DIST/image"
  go -C hack/image run . -output "$DIST/image" -root "$PWD" -version "$VERSION" "${binaries[@]}"
  echo "Wrote $DIST/image"
}

push() {
  local pushed
  pushed=$("$TOOLS/crane" push "$DIST/image" "$IMAGE:$VERSION")
  sed -e "s|repository: .*|repository: \"$IMAGE\"|" -e "s|tag: .*|tag: \"$VERSION\"|" -e "s|digest: .*|digest: \"${pushed##*@}\"|" \
    charts/karpenter-values.yaml >"$DIST/karpenter-values.yaml"
  echo "Pushed $pushed, and wrote $DIST/karpenter-values.yaml"
}

archives() {
  local platform directory
  for platform in $PLATFORMS; do
    directory=$(compile kubectl-karpenter "$platform")
    if [[ $platform == linux/* ]]; then
      compile controller "$platform" >/dev/null
    fi
    cp LICENSE NOTICE hack/kubectl_complete-karpenter "$directory"
    (cd "$directory" && tar -czf "$DIST/karpenter-lifecycle_${VERSION}_${platform/\//_}.tar.gz" -- *)
  done
  local sum=(sha256sum)
  command -v sha256sum >/dev/null || sum=(shasum -a 256)
  (cd "$DIST" && "${sum[@]}" karpenter-lifecycle_"$VERSION"_*.tar.gz >checksums.txt)
  echo "Wrote archives and checksums.txt to $DIST"
}

[[ $VERSION =~ ^[A-Za-z0-9_][A-Za-z0-9_.-]*$ ]] || fail "VERSION \"$VERSION\" cannot be an image tag; write it like v1.2.3"
mkdir -p "$DIST"
DIST=$(cd "$DIST" && pwd)
case ${1:-} in
image | archives) "$1" ;;
push)
  [[ ${IMAGE:-} =~ ^[A-Za-z0-9.:-]+(/[a-z0-9._-]+)+$ ]] ||
    fail "IMAGE \"${IMAGE:-}\" is not a repository; write it without a tag, like registry.example.com/karpenter-lifecycle, and give the tag as VERSION"
  image
  push
  ;;
*) fail "usage: hack/release.sh image|push|archives" ;;
esac
