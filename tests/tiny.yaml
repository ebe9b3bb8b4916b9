# Every stage in seconds, on the patches around the ventricles.
method: nhfcn
model:
  heat_maps: false
  width: 0.125
  grid: [3, 3, 2]
  pruning: {patches: 8, regions: 3}
trainer:
  accelerator: cpu
  max_epochs: 3
