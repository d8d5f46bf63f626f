# Makes an overlay's "images" change RELAY_IMAGE along with the containers' image.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
