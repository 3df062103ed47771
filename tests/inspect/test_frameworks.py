"""`run --inspect` on each kind of training, with the current PyTorch and with the oldest."""

import os
import sys
from argparse import Namespace

import gpu_check
import harness
import pytest
from acted_gpu import idle_card, publish
from inspected import NETWORK_FLOPS, TRAININGS, inspect, inspect_harmlessly, training
from install_old_torch import FOLDER
from test_gpus import SCENARIO, with_driver

OLD = FOLDER / "bin" / "python"
FORWARD_FLOPS = 2 * 16 * (64 * 96 + 96 * 10)
INPUT_GRADIENT_FLOPS = 2 * 16 * 64 * 96


@pytest.fixture(params=[sys.executable, OLD], ids=["current", "2.1"])
def python(request, monkeypatch):
    # A first compilation takes minutes on a small machine.
    monkeypatch.setattr(harness, "PATIENCE", 600)
    return request.param


def counts(report):
    seen = report["inspection"]
    return seen["optimizer_steps"], seen["backward_passes"], seen["micro_batches_per_step"]


def flops(report):
    assert report["inspection"]["flops"]["uncounted"] == []
    return report["inspection"]["flops"]["per_optimizer_step"]


@pytest.mark.parametrize(
    ("name", "expected_counts", "expected_flops"),
    [
        ("plain", (8, 8, 1), NETWORK_FLOPS),
        ("accumulated", (8, 24, 3), 3 * NETWORK_FLOPS),
        ("by_hand", (8, 8, 1), NETWORK_FLOPS),
        ("lightning", (8, 16, 2), 2 * NETWORK_FLOPS),
        ("reentrant", (8, 8, 1), NETWORK_FLOPS + INPUT_GRADIENT_FLOPS + FORWARD_FLOPS),
        # It stops recomputing once it has the last layer's input.
        ("checkpointed", (8, 8, 1), NETWORK_FLOPS + 2 * INPUT_GRADIENT_FLOPS),
    ],
)
def test_steps_and_flops_are_exact(python, name, expected_counts, expected_flops):
    report = inspect_harmlessly(training(name, python))
    assert counts(report) == expected_counts
    assert flops(report) == expected_flops
    assert report["settings"]["batch_size"] == 16


def test_autocast_gives_the_precision(python):
    seen = inspect_harmlessly(training("autocast", python))["inspection"]
    assert (seen["weights"], seen["autocast"], seen["precision"]) == ("fp32", "bf16", "bf16")
    # The first layer's is not kept, since its input takes no gradient.
    assert seen["memory_mib"]["weight_copies"] >= 2 * 96 * 10 / 2**20 * 0.99


@pytest.mark.parametrize("name", ["folds", "unfrozen"])
def test_the_figures_are_of_what_is_trained_last(python, name):
    report = inspect_harmlessly(training(name, python))
    assert flops(report) == NETWORK_FLOPS
    assert report["inspection"]["flops"]["typical"]
    assert report["inspection"]["optimizers"] == ["AdamW"]
    assert report["inspection"]["loader"]["batch_size"] == 16


def test_a_frozen_encoders_one_kernel_is_counted(python):
    encoder = 2 * 16 * 5 * (4 * 64 * 64 + 2 * 64 * 96) + 4 * 16 * 5 * 5 * 64
    assert flops(inspect_harmlessly(training("frozen_encoder", python))) == encoder + 2 * 2 * 16 * 64 * 10


def test_what_cannot_be_told_is_left_open():
    assert "batch_size" not in inspect_harmlessly(training("sequence_first"))["settings"]
    counted = inspect_harmlessly(training("sparse"))["inspection"]["flops"]
    assert (counted["per_optimizer_step"], counted["uncounted"]) == (NETWORK_FLOPS, ["aten.mm"])


def test_attention_on_the_cpu_is_counted(python):
    projection = 2 * 2 * 16 * 32 * 64 * 64
    products = 2 + 5
    assert flops(inspect_harmlessly(training("attention", python))) == projection + products * 2 * 16 * 32 * 32 * 64


def test_many_kinds_of_layer_are_left_as_they_are(python):
    report = inspect_harmlessly(training("mixed", python))
    lstm = 3 * 2 * 16 * 12 * 2 * 4 * 16 * (32 + 16)
    assert flops(report) > lstm


def test_two_optimizers_share_a_step(python):
    report = inspect_harmlessly(training("adversarial", python))
    assert counts(report) == (8, 16, 1)
    assert report["inspection"]["optimizers"] == ["Adam", "Adam"]
    assert report["inspection"]["memory_mib"]["activations"] < 0.05
    assert report["inspection"]["memory_mib"]["unused_weights"] == pytest.approx(4 * 704 / 2**20, rel=1e-3)


def test_a_skipped_step_is_told_apart():
    report = inspect_harmlessly(training("overflowing"))
    assert counts(report) == (6, 8, 1)
    assert report["inspection"]["skipped_steps"] == 2
    assert flops(report) == NETWORK_FLOPS


def test_trainer_with_a_lora(python):
    report = inspect_harmlessly(training("lora", python))
    assert counts(report) == (8, 16, 2)
    assert report["facts"]["trainable_parameters"] == 2 * 2 * 2 * 4 * 64
    tokens = report["inspection"]["batch"][0]
    assert (tokens["name"], tokens["most"]) == ("input_ids", [4, 32])
    assert tokens["least"][1] < 32
    # Frozen layers have a forward pass and their input's gradient; the embedding has neither.
    assert flops(report) == pytest.approx(4 * (97_600 - 200 * 64) * 2 * tokens["mean_elements"], rel=0.2)


def test_a_diffusers_unet(python):
    report = inspect_harmlessly(training("unet", python))
    assert counts(report) == (8, 8, 1)
    assert report["inspection"]["model"] == "UNet2DModel"
    assert flops(report) > 6 * 16 * report["facts"]["parameters"]


def test_ddp_gives_one_ranks_figures(python):
    launcher = [str(python), "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    local = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    report = inspect_harmlessly([*launcher, *local, str(TRAININGS), "ddp"])
    assert counts(report) == (8, 8, 1)
    assert flops(report) == NETWORK_FLOPS
    assert report["facts"]["samples_per_step"] == 32


def test_a_compiled_model_is_compiled_as_before(python):
    report = inspect_harmlessly(training("compiled", python))
    assert counts(report) == (8, 8, 1)
    assert report["inspection"]["modes"]["compiled"]
    if python == OLD:
        assert "too old" in report["inspection"]["flops_problem"]
    else:
        assert flops(report) == NETWORK_FLOPS


def test_a_compiled_step_is_counted_but_not_its_flops(python):
    report = inspect_harmlessly(training("compiled_step", python))
    assert counts(report) == (8, 8, 1)
    assert "flops_per_step" not in report["facts"]


def test_unusual_code_gives_the_same_while_kernels_are_counted(python):
    command = [str(python), str(TRAININGS.with_name("oddities.py"))]
    done, report = inspect(command)
    assert report["inspection"]["flops"]["steps_counted"] > 0
    assert "failed" not in done.stdout
    assert done.stdout == harness.run(command, text=True).stdout


def test_the_gpu_check_runs_its_case_for_the_cpu(tmp_path):
    publish(SCENARIO, idle_card())
    gpu = {"uuid": "GPU-0000", "compute_cap": "8.6"}
    (case,) = (case for case in gpu_check.CASES if case.name == "inspect-cpu")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpu_check, "ask_nvidia_smi", lambda *_: [])
        patch.setattr(os, "environ", with_driver() | {"LAB_SECONDS": "8"})
        assert gpu_check.run_case(case, Namespace(program=harness.PROGRAM, device="cpu"), gpu, tmp_path) == []
