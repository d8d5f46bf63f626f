# How the node's installation differs from config/default: the patches of a kustomization.
