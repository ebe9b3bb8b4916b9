"""What a user can ask of Slurm. None of it decides a result, so it may change when a command is repeated."""

from dataclasses import dataclass, field

from hfcn.pipeline.errors import InputError, require_range


@dataclass(frozen=True)
class Slurm:
    """What each Slurm job asks for.

    Args:
        partition: By default the cluster's own.
        cpu_partition: In its place for jobs without a GPU, such as those that prepare scans for training.
        account: The account to charge.
        minutes: The time limit. A job that reaches it is queued again, and goes on.
        memory_gb: For each node. By default 4 for each core of a job on scans, and 16 for each device in training.
        cpus: Cores. By default 1 for a job on scans or an SVM, and 4 for each device of a network on patches.
        gpus: For each node. By default --trainer.devices for a network on patches, and none for other work.
        options: More of sbatch's, such as [qos=long,constraint=a100].
        setup: Shell commands to run first in each job, such as [module load cuda].
    """

    partition: str | None = None
    cpu_partition: str | None = None
    account: str | int | None = None
    minutes: int = 240
    memory_gb: int | None = None
    cpus: int | None = None
    gpus: int | None = None
    options: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_range("--slurm.minutes", self.minutes, 1, 365 * 24 * 60)
        for name, least in (("memory_gb", 1), ("cpus", 1), ("gpus", 0)):
            if (value := getattr(self, name)) is not None:
                require_range(f"--slurm.{name}", value, least)
        for text in map(str, (self.partition, self.cpu_partition, self.account, *self.options)):
            if text.lstrip("-").startswith("cluster") and text in self.options:
                raise InputError("choose a cluster by the variable SLURM_CLUSTERS, so that squeue looks there too.")
            if not text.isprintable():
                raise InputError(f"the Slurm setting {text!r} must be one line of plain text.")
