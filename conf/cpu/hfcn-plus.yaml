# The network is small already.
model:
  heat_maps: false
