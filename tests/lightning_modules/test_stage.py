from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytorch_lightning.callbacks import LambdaCallback

from hfcn.lightning_modules.callbacks import ReportEpochs
from hfcn.lightning_modules.hfcn_stage import HFCNStage
from hfcn.lightning_modules.patch_data import EpochBatches, PatchData, Scan, plain_batches
from hfcn.lightning_modules.statistics import recompute_statistics
from hfcn.models.hfcn import HFCN
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.methods.hfcn_settings import HFCNModel, PatchSettings
from hfcn.pipeline.methods.hfcn_training import StageRunner
from hfcn.pipeline.methods.interface import Context, Start
from hfcn.pipeline.methods.trainers import new_trainer
from hfcn.pipeline.tracking.journal import Journal
from hfcn.transforms.chains import augmented_stack
from tests.support import with_random_classifiers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
LEVELS = ["patch", "region", "subject"]
LOCATIONS = torch.tensor([[15.0, 15, 15], [20, 15, 15], [15, 20, 15]])


def scan(number, label):
    image = np.random.default_rng(number).random((36, 36, 36), dtype=np.float32) + number % 2
    arrays = {"image": image, "image_affine": np.eye(4), "warp": np.zeros((3, 2, 2, 2)), "warp_affine": np.eye(4)}
    return Scan(str(number), lambda: arrays, label)


def patch_data(val=()):
    augmentation = augmented_stack(25, shift=2, scale=0.02, mirror=0.5)
    train = [scan(number, number % 2) for number in range(11)]
    return PatchData(train, val, new_network(), augmentation=augmentation, batch_size=5, num_workers=0, seed=0)


def new_network():
    torch.manual_seed(0)
    return HFCN(LOCATIONS, torch.tensor([[1, 1, 0], [0, 1, 1]], dtype=torch.bool), classes=2, width=0.125)


def fit(network, levels, data, epochs=2, callbacks=(), lr=0.01, one_cycle=False):
    stage = HFCNStage(
        network,
        dict.fromkeys(levels, 1.0),
        class_weights=torch.ones(2),
        statistics_batches=plain_batches(data.train, network, 5),
        lr=lr,
        one_cycle=one_cycle,
        seed=0,
    )
    new_trainer({"accelerator": "cpu"}, epochs=epochs, callbacks=callbacks, enable_checkpointing=False).fit(stage, data)


def snapshot(network):
    return {name: value.clone() for name, value in network.state_dict().items()}


def test_frozen_levels_do_not_move_and_thaw_in_the_next_stage():
    network, data = new_network(), patch_data(val=[scan(20, 0), scan(21, 1)])
    for levels in (LEVELS, ["patch"], ["region"], ["subject"], LEVELS):
        before = snapshot(network)
        fit(network, levels, data)
        moved = {name for name, value in network.state_dict().items() if not torch.equal(value, before[name])}
        assert {name.split(".")[0] for name in moved} == set(levels)
        assert {name for name, _ in network.named_parameters() if name.startswith(tuple(levels))} <= moved


def test_dropout_is_on_in_every_epoch_but_only_in_the_trained_level():
    network, modes = new_network(), set()
    watch = LambdaCallback(
        on_train_batch_start=lambda *_: modes.add((network.patch.training, network.region.dropout.training))
    )
    fit(network, ["region"], patch_data(val=[scan(20, 0)]), callbacks=[watch])
    assert modes == {(False, True)}


def test_batch_norm_is_set_from_the_people_without_dropout():
    network, patches = new_network(), torch.rand(6, 3, 1, 25, 25, 25)
    recompute_statistics(network, LEVELS, [[patches[:3], None], [patches[3:], None]])
    first = network.patch.convolutions.layers[0](patches.flatten(0, 1))
    torch.testing.assert_close(network.patch.convolutions.layers[1].running_mean, first.mean((0, 2, 3, 4)))
    seen = []
    network.region.norm.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    network(patches)
    torch.testing.assert_close(network.region.norm.running_mean, seen[0].mean(0))
    torch.testing.assert_close(network.region.norm.running_var, seen[0].var(0))


def run_stage(folder, epochs, choose_best):
    folder.mkdir(exist_ok=True)
    context = Context(0, folder, 0, {"accelerator": "cpu", "max_epochs": epochs}, Journal(folder), colin27(), Start())
    wrong_labels = [scan(number, 1 - number % 2) for number in range(20, 24)]  # So that learning makes it worse.
    network = new_network()
    runner = StageRunner(
        HFCNModel(lr=0.01), PatchSettings(), context, patch_data().train, wrong_labels, torch.ones(2), choose_best
    )
    runner.run("joint", network)
    return snapshot(network)


def test_a_stage_ends_on_its_best_epoch(tmp_path):
    kept = run_stage(tmp_path / "all", 6, choose_best=True)
    losses = [event["metrics"]["val_loss"] for event in Journal(tmp_path / "all").read_new() if "metrics" in event]
    best = 1 + losses.index(min(losses))
    assert best < 6
    torch.testing.assert_close(kept, run_stage(tmp_path / "up to the best", best, choose_best=False), rtol=0, atol=0)


@pytest.mark.parametrize("choose_best", [False, True])
def test_a_stage_stopped_after_its_last_epoch_continues_to_the_same_result(tmp_path, monkeypatch, choose_best):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(StageRunner, "settle", lambda *_: 1 / 0)
        run_stage(tmp_path / "stopped", 4, choose_best)
    continued, undisturbed = (run_stage(tmp_path / name, 4, choose_best) for name in ("stopped", "undisturbed"))
    torch.testing.assert_close(continued, undisturbed, rtol=0, atol=0)


@pytest.mark.parametrize("epoch", [2, 3, 4])
def test_a_stage_stopped_in_any_epoch_continues_to_the_same_result(tmp_path, monkeypatch, epoch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Journal, "epoch", lambda _, __, number, ___: 1 / (number - epoch))
        run_stage(tmp_path / "stopped", 4, choose_best=False)
    continued, undisturbed = (run_stage(tmp_path / name, 4, choose_best=False) for name in ("stopped", "undisturbed"))
    torch.testing.assert_close(continued, undisturbed, rtol=0, atol=0)


def test_a_loss_that_is_not_a_number_stops_the_stage():
    with pytest.raises(FloatingPointError, match="not a number"):
        fit(new_network(), LEVELS, patch_data(), callbacks=[ReportEpochs(lambda *_: None)], lr=1e36)


@given(st.integers(2, 60), st.integers(2, 9))
def test_an_epoch_has_everyone_once_and_no_batch_of_one(people, batch_size):
    batches = list(EpochBatches(people, batch_size, 0, lambda: 0, 2))
    assert sorted(index for batch in batches for index, _ in batch) == list(range(people))
    assert all(2 <= len(batch) <= batch_size + 1 for batch in batches)


@given(st.integers(2, 60), st.integers(2, 9))
def test_no_batch_for_statistics_holds_one_person(people, batch_size):
    batches = plain_batches([None] * people, new_network(), batch_size).batch_sampler
    assert sum(map(len, batches)) == people and all(2 <= len(batch) <= batch_size + 1 for batch in batches)


def test_every_epoch_draws_new_augmentations():
    seen = []
    watch = LambdaCallback(
        on_train_batch_start=lambda _, __, batch, ___: seen.extend(batch[0].sum((1, 2, 3, 4, 5)).tolist())
    )
    fit(new_network(), LEVELS, patch_data(), epochs=3, callbacks=[watch])
    assert len(set(seen)) == 33


def test_kept_outputs_of_a_frozen_level_train_as_its_patches_do_and_are_made_once():
    def trained(epochs, **options):
        network, data = with_random_classifiers(new_network()), patch_data(val=[scan(20, 0), scan(21, 1)])
        data = PatchData(
            data.train,
            data.val,
            network,
            augmentation=data.augmentation,
            batch_size=5,
            num_workers=0,
            seed=0,
            **options,
        )
        people, losses = [], []
        network.patch.register_forward_hook(lambda _, inputs, __: people.append(len(inputs[0])))
        statistics = plain_batches(data.train, network, 5, frozen=bool(options))
        stage = HFCNStage(
            network, {"region": 1.0}, class_weights=torch.ones(2), statistics_batches=statistics, lr=1e-3, seed=0
        )
        report = ReportEpochs(lambda _, metrics: losses.append(metrics))
        settings = {"accelerator": "cpu", "precision": "32-true"}
        new_trainer(settings, epochs=epochs, callbacks=[report], enable_checkpointing=False).fit(stage, data)
        return losses, sum(people)

    plain, plain_passes = trained(3)
    kept, kept_passes = trained(7, frozen=True, views=3)
    assert kept[:3] == [pytest.approx(metrics, abs=1e-4) for metrics in plain]
    assert (plain_passes, kept_passes) == (3 * (11 + 11 + 2), 3 * 11 + 11 + 2)


def test_a_one_cycle_rate_rises_to_its_peak_and_ends_near_0():
    rates = []
    note = LambdaCallback(
        on_train_batch_start=lambda trainer, *_: rates.append(trainer.optimizers[0].param_groups[0]["lr"])
    )
    fit(new_network(), LEVELS, patch_data(), epochs=10, callbacks=[note], one_cycle=True)
    assert len(rates) == 20 and np.argmax(rates) == 2 and max(rates) == pytest.approx(0.01) and rates[-1] < 1e-6


def test_training_draws_each_of_a_persons_scans_about_as_often_and_all_else_takes_the_first():
    def visit(level):
        return lambda: scan(0, 0).load() | {"image": np.full((36, 36, 36), level, dtype=np.float32)}

    data = patch_data(val=[person := Scan("p", visit(1), 0, [visit(2), visit(3)])])
    data.train = [person, person]
    stacks = data.train_dataloader().dataset
    drawn = Counter(round(float(stacks[0, seed][0].median())) for seed in range(150))
    assert drawn.keys() == {1, 2, 3} and min(drawn.values()) > 35
    for batches in (data.val_dataloader(), plain_batches(data.train, data.network, 2)):
        assert {float(batches.dataset[0, seed][0].max()) for seed in range(20)} == {1}
