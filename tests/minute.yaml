# Every stage in a second, on the blocks of benchmarks/tiny_cohort.py.
method: nhfcn
model:
  width: 0.125
  patch_size: 15
  grid: [2, 2, 1]
  region_size: 2
  pruning: {patches: 3, regions: 2}
trainer:
  accelerator: cpu
  max_epochs: 3
