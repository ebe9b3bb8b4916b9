# Runs the work as Slurm job arrays. For your cluster, write a file like this and give it to --config:
#
#   slurm:
#     partition: gpu
#     minutes: 480
#     memory_gb: 64
#     gpus: 1
executor: slurm
