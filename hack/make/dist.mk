# The release's name: the tag of this commit, or else a pre-release named after the commit.
VERSION ?= $(shell git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null || echo v0.0.0-g$$(git rev-parse --short HEAD))
# The repository that install.yaml and the chart pull from. Its tag is VERSION.
IMAGE ?= flint-operator
# Each gets a plugin archive, and each Linux one an image archive too.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
# Where the krew manifest says that the archives are.
DOWNLOAD_URL ?= https://github.com/flint-operator/flint-operator/releases/download/$(VERSION)
DIST ?= dist
BUILD_FLAGS ?= -trimpath

.PHONY: dist
dist: ## Write the release files into dist/ (IMAGE, VERSION and PLATFORMS change them)
	VERSION='$(VERSION)' IMAGE='$(IMAGE)' PLATFORMS='$(PLATFORMS)' DOWNLOAD_URL='$(DOWNLOAD_URL)' \
		DIST='$(DIST)' BUILD_FLAGS='$(BUILD_FLAGS)' hack/dist/release
