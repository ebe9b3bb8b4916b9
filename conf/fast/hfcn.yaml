# The stages that cost most are cut most. Those above the frozen patch level cost next to nothing on kept outputs.
model:
  stages:
    initial: {epochs: 14}
    patch: {epochs: 10}
    region: {epochs: 30}
    subject: {epochs: 30}
    joint: {epochs: 20}
    heat: {epochs: 10}
data:
  statistics_people: 25
  frozen_views: 4
