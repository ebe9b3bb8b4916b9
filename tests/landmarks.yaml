# wH-FCN on a few landmarks, in well under a minute.
method: whfcn
model:
  width: 0.125
  patches: 8
  region_size: 3
  pruning: {patches: 3, regions: 3}
  stages:
    initial: {epochs: 12}
    patch: {epochs: 2}
    region: {epochs: 2}
    subject: {epochs: 2}
    joint: {epochs: 2}
    heat: {epochs: 12, lr: 0.003}
trainer:
  accelerator: cpu
