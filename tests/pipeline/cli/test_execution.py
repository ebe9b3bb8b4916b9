import pytest

from hfcn.pipeline.cli.execution import take_execution
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.settings import Slurm


def taken(tmp_path, text, *options, command="preprocess"):
    (config := tmp_path / "cluster.yaml").write_text(text, encoding="utf-8-sig")
    return take_execution(command, ["DATA", "--config", str(config), *options])


@pytest.mark.parametrize(
    ("text", "options", "slurm"),
    [
        ("slurm:\n", [], Slurm()),
        ("slurm:\r\n  account: 123\r\n  minutes: 5\r\n", ["--slurm.minutes=9"], Slurm(account=123, minutes=9)),
        ("slurm: {options: [qos=long]}", ["--slurm.options", "exclusive"], Slurm(options=["qos=long", "exclusive"])),
        ("slurm: {partition: gpu}", ["--executor", "local"], None),
        ("executor: local", ["--config", "slurm"], Slurm()),
    ],
)
def test_options_win_over_files_and_any_slurm_setting_asks_for_slurm(tmp_path, text, options, slurm):
    assert taken(tmp_path, text, *options) == ({"jobs": None, "slurm": slurm}, ["DATA"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slurm: {minutes: 4:00:00}", "plain number"),
        ("slurm: {partiton: gpu}", 'Did you mean "--slurm.partition"'),
        ("slurn: {partition: gpu}", "executor, jobs and slurm only"),
        ('slurm: {partition: "a\\nrm x"}', "one line"),
        ("slurm: {options: [clusters=far]}", "SLURM_CLUSTERS"),
    ],
)
def test_a_config_that_cannot_be_meant_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        taken(tmp_path, text)


def test_a_config_with_settings_too_stays_for_train(tmp_path):
    execution, rest = taken(tmp_path, "jobs: 3\nseed: 1", command="train")
    assert execution == {"jobs": 3, "slurm": None} and rest == ["DATA", "--config", str(tmp_path / "cluster.yaml")]
