"""Steps of training, in this process."""

import copy
import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from blobs import NAMES, blob_set
from networks import as_batch, photos, random_checkpoint

from yolov14_core.camera import Camera
from yolov14_core.errors import SettingError
from yolov14_core.model.addition import trained_parts
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.model.yolo12 import import_yolo12
from yolov14_core.render import Game
from yolov14_core.train import migrate
from yolov14_core.train.data import Batches, DataSettings, TrainingSet, TrainingSets, read_set, read_sets
from yolov14_core.train.hardware import Hardware
from yolov14_core.train.optimise import Average, make_optimiser, schedule
from yolov14_core.train.recipe import read_recipe
from yolov14_core.train.run import train
from yolov14_core.train.settings import FROM_SCRATCH, LAYERS, PARTS, TrainSettings
from yolov14_core.train.start import Start, class_layers
from yolov14_core.train.trainer import Trainer
from yolov14_core.train.validation import validate
from yolov14_core.views import VIEWS

ROOT = Path(__file__).resolve().parents[2]
CPU = Hardware(torch.device("cpu"), "fp32")
SHARES = ("fisheye", "panorama", "aerial", "bev", "ground", "barrel")


@pytest.fixture(scope="module")
def imported(weights):
    return import_yolo12(weights)


@pytest.fixture(scope="module")
def batches():
    """A few that hold every view, the stylisation and a seam. The first comes again, when no layer is still zero."""
    data = DataSettings(size=64, batch=8, policy=0, workers=0, game=0.5, **dict.fromkeys(SHARES, 0.14))
    every = Batches(TrainingSets([blob_set(8)]), NAMES, data, 50)
    chosen = [next(batch for batch in every.stream() if batch.wraps)]
    for view in range(len(VIEWS)):
        if not any(view in batch.views for batch in chosen):
            chosen.append(next(batch for batch in every.stream() if view in batch.views))
    return (chosen * 3)[: max(3, len(chosen) + 1)]


def stepped(origin, batches, hardware=CPU, **options):
    settings = TrainSettings(
        **{"classes": "data", "warm_up": 0, "weight_decay": 0, "lr": 1e-4, "freeze": "none", **options}
    )
    trainer = Trainer(Start.of(origin, NAMES, settings, 0), settings, hardware, 100)
    for batch in batches:
        trainer.step(batch)
    return trainer


def moved(trainer):
    before, after = trainer.start.checkpoint.network.state_dict(), trainer.checkpoint().network.state_dict()
    return {name for name in before if not torch.equal(before[name], after[name])}


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_after_a_few_steps_over_all_views_every_parameter_has_moved(imported, batches, precision):
    trainer = stepped(imported, batches, Hardware(CPU.device, precision))
    before, after = trainer.start.checkpoint.network, trainer.checkpoint().network
    assert moved(trainer) == dict(before.named_parameters()).keys()  # and no statistic
    assert (before.view.table.weight != after.view.table.weight).any(1).all()
    assert trained_parts(after) == tuple(sorted(PARTS.values()))
    assert trainer.losses().keys() == {"giou", "dfl", "bce", "gate", "adversary", "cross_view", "distil", "features"}


def test_pinhole_pictures_can_be_left_to_the_teacher(imported, batches):
    pinholes = replace(batches[0], views=torch.zeros_like(batches[0].views), clean=batches[0].images // 2)
    whole, none = (stepped(imported, [pinholes], pinhole_labels=factor).losses() for factor in (1, 0))
    assert all(whole[term] > 0 == none[term] for term in ("giou", "dfl", "bce"))
    assert whole["features"] == none["features"] > 0


def test_training_computes_what_inference_does_with_the_same_gradients(trained):
    student = Start.of(trained, trained.names, TrainSettings(), 0).student(TrainSettings(freeze="none")).double()
    plain = copy.deepcopy(trained.network).double()
    images, views = torch.rand(2, 3, 64, 96, generator=torch.manual_seed(0)).double(), torch.tensor([1, 3])
    outputs = [network(images, views).decoded() for network in (student, plain)]
    torch.testing.assert_close(*outputs, atol=1e-2, rtol=1e-4)
    for boxes, logits in outputs:
        (boxes.mean() + logits.mean()).backward()
    gradients = [torch.cat([part.grad.flatten() for part in network.parameters()]) for network in (student, plain)]
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[1].norm()


@pytest.mark.parametrize("off", ["domain,router", "deformation,view,panoramic"])
def test_a_module_that_is_off_is_saved_as_the_identity(trained, batches, off, tmp_path):
    trainer = stepped(trained, batches[:1], off=off)
    trainer.checkpoint().save(tmp_path / "model.safetensors")
    kept = {part for switch, part in PARTS.items() if switch not in off}
    assert set(trained_parts(Checkpoint.load(tmp_path / "model.safetensors").network)) == kept
    assert trainer.objective.network.down1.conv.wrap == ("panoramic" not in off)


def test_a_frozen_module_keeps_what_it_has_learnt(trained, batches):
    trainer = stepped(trained, batches[:1], freeze="deformation,view")
    assert trained_parts(trainer.objective.network) == trained_parts(trained.network)
    changed = moved(trainer)
    assert "domain2.strength" in changed
    assert not [name for name in changed if ".warp." in name or name.startswith("view.")]


def test_a_teacher_comes_with_a_frozen_trunk():
    assert set(TrainSettings().frozen(warm=True)) == {*LAYERS["backbone"], *LAYERS["neck"]}
    assert TrainSettings().frozen(warm=False) == ()
    for options in ({"freeze": "none"}, {"freeze": []}, {"distil": 0, "features": 0}, {"backbone_only": True}):
        assert TrainSettings(**options).frozen(warm=True) == ()


def test_frozen_layers_stay_and_their_added_modules_learn(imported, batches):
    changed = moved(stepped(imported, batches[:1], freeze="backbone", statistics="live"))
    assert {name for name in changed if name.startswith(("down", "stage"))} == {
        name for name in changed if name.startswith(("stage4", "stage5")) and ".warp." in name
    }
    assert {"stage4.steps.0.0.attention.warp.offsets.bias", "out3.leave.norm.running_mean"} <= changed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"off": "ruoter"}, "Did you mean 'router'"),
        ({"freeze": "backbone,neck,head", "off": "all"}, "nothing to train"),
        ({"freeze": "head"}, "new classes"),
        ({"backbone_only": True}, "no class is learnt"),
        ({"backbone_only": True, "features": 0}, "set 'features'"),
    ],
)
def test_switches_that_cannot_work(imported, options, message):
    with pytest.raises(SettingError, match=message):
        stepped(imported, [], **options)


@pytest.mark.parametrize("classes", ["both", "data"])
def test_classes_that_share_a_name_keep_their_weights(imported, classes):
    labelled = ("pallet", "Traffic_Light", "person")
    start = Start.of(imported, labelled, TrainSettings(classes=classes), 0)
    names = start.checkpoint.names
    assert names == (labelled if classes == "data" else (*imported.names, "pallet"))
    images, views = torch.rand(1, 3, 64, 64), torch.tensor([0])
    with torch.no_grad():
        old, new = (network(images, views).decoded()[1] for network in (imported.network, start.copy().eval()))
    rows = [names.index("Traffic_Light" if classes == "data" else "traffic light"), names.index("person")]
    torch.testing.assert_close(new[..., rows], old[..., [9, 0]], atol=1e-4, rtol=1e-4)
    assert start.known == tuple(name != "pallet" for name in names)
    assert start.checkpoint.added_at == ((80,) if classes == "both" else ())


def test_each_run_that_adds_classes_adds_a_set(imported):
    model = imported
    for labelled, added_at in ((["pallet"], (80,)), (["pallet", "person"], (80,)), (["crate", "pallet"], (80, 81))):
        model = Start.of(model, labelled, TrainSettings(), 0).with_weights({})
        assert model.added_at == added_at


def test_only_the_rows_of_new_classes_learn_faster(imported, batches):
    batch = replace(batches[0], classes=batches[0].classes + 80 * (batches[0].classes >= 0), labelled=torch.ones(8, 83))
    plain, boosted = (stepped(imported, [batch], classes="both", boost=boost) for boost in (1, 300))
    first = plain.start.checkpoint.network.state_dict()
    for name in (name for name in first if name.startswith("head.") and first[name].dim()):
        slow, fast = (trainer.average.weights[name] - first[name] for trainer in (plain, boosted))
        if name in class_layers(imported.network):
            assert slow[80:].abs().max() > 50 * slow[:80].abs().max()
            slow[80:] *= 3
        torch.testing.assert_close(fast, slow, atol=1e-4 * name.endswith("bias") + 1e-6, rtol=0.02)


def test_state_of_format_1_gives_each_parameter_its_own_moments(batches):
    trainer = stepped(random_checkpoint(), [], stem=5, boost=10, weight_decay=5e-4, lr=5e-4)
    numbered = {"optimiser": {number: number for number in range(len(trainer.peaks))}}
    order = migrate.current(numbered, 1, trainer)["optimiser"]
    # The order in which version 0.2.0 numbered this trainer's parameters.
    assert hashlib.sha256(" ".join(sorted(order, key=order.get)).encode()).hexdigest()[:16] == "8197ca67a7fc4ccd"


def test_the_backbone_alone_learns_to_undo_the_stylisation(imported, data):
    recipe = read_recipe(ROOT / "training" / "game.yaml") | {
        "size": 96,
        "epochs": 12,
        "warm_up": 0,
        "lr": 0.01,
        "clean": 1,
        "device": "cpu",
    }
    settings, sets = TrainSettings.pick(recipe), read_sets([f"{data}/coco_train#limit=16"])
    result = train(imported, sets, settings, DataSettings.pick(recipe))
    changed = {
        name.partition(".")[0]
        for name, weights in imported.network.named_parameters()
        if weights.any() and not torch.equal(weights, result.network.get_parameter(name)) and ".hidden." not in name
    }
    assert {"down1", "stage3"} <= changed
    assert not changed & {*LAYERS["neck"], "head"}

    clean = photos(192, 192)
    styled = [Game()(photo, [], np.random.default_rng(seed)).image for seed, photo in enumerate(clean)]
    with torch.no_grad():
        wanted, before, after = (
            model.network.backbone(as_batch(pictures), torch.zeros(3, dtype=torch.long)).trunk[0]
            for model, pictures in ((imported, clean), (imported, styled), (result, styled))
        )
    assert (after - wanted).norm() < 0.9 * (before - wanted).norm()


def test_the_schedule_is_the_papers():
    paper = TrainSettings(epochs=300, lr=0.01)
    rates = [0.01 * schedule(step, 30_001, paper) for step in (0, 150, 300, 15_000, 30_000)]
    assert rates == pytest.approx([1e-4, 0.00505, 0.01, 0.00505, 1e-4], rel=1e-3)


@pytest.mark.parametrize("optimiser", ["sgd", "adamw"])
def test_the_fused_optimiser_steps_as_the_plain_one(optimiser):
    ours = torch.nn.Conv2d(3, 5, 3).to(memory_format=torch.channels_last)
    plain = copy.deepcopy(ours).to(memory_format=torch.contiguous_format)
    fused = make_optimiser({ours.weight: 0.01, ours.bias: 0.03}, TrainSettings(optimiser=optimiser), CPU.device)
    for group in fused.param_groups:
        group["lr"].fill_(group["peak"])
    groups = [{"params": [plain.weight], "weight_decay": 5e-4}, {"params": [plain.bias], "weight_decay": 0, "lr": 0.03}]
    reference = (
        torch.optim.SGD(groups, 0.01, 0.937, nesterov=True)
        if optimiser == "sgd"
        else torch.optim.AdamW(groups, 0.01, (0.937, 0.999))
    )
    for images in torch.randn(3, 2, 3, 5, 5):
        for module, stepper in ((ours, fused), (plain, reference)):
            stepper.zero_grad()
            module(images).square().mean().backward()
            stepper.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


def test_the_average_starts_at_the_first_step_and_then_lags():
    module = torch.nn.Linear(1, 1)
    average = Average(module, 0.99)
    for step, value, wanted in ((0, 1.0, 1.0), (9, 3.0, 2.0), (10**6, 102.0, 3.0)):
        module.bias.data.fill_(value)
        average.update(step)
        assert average.weights["bias"].item() == pytest.approx(wanted)


def test_random_weights_learn_a_small_set():
    labelled = blob_set(8, sizes=[(192, 128)])
    plain = dict.fromkeys((*SHARES, "game", "policy", "mosaic", "zoom", "colour", "workers"), 0)
    settings = TrainSettings(**FROM_SCRATCH | {"epochs": 40, "warm_up": 0, "device": "cpu"})
    result = train("n", TrainingSets([labelled]), settings, DataSettings(side=192, whole=True, batch=4, **plain))
    as_trained = Camera(view="pinhole", effort=(160 / 640) ** 2)
    assert validate(result, [TrainingSet(labelled, as_trained)], CPU)["AP50"] >= 90


def test_a_short_run_on_other_classes_does_not_cost_what_the_model_knew(imported, data):
    settings, small = TrainSettings(epochs=10, warm_up=0, device="cpu"), Camera(view="pinhole", effort=0.25)
    known = TrainingSet(read_set(f"{data}/coco_val#limit=60").labelled, small)
    result = train(imported, read_sets([f"{data}/carla#limit=12"]), settings, DataSettings(size=160, batch=4, policy=0))
    assert result.names[:80] == imported.names
    before, after = (validate(weights, [known], Hardware.choose(settings))["mAP"] for weights in (imported, result))
    assert after >= before - 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(("precision", "optimiser"), [("fp32", "adamw"), ("bf16", "sgd"), ("fp16", "adamw")])
def test_cuda_graphs_take_the_steps_that_the_cpu_takes(imported, batches, precision, optimiser):
    on_gpu = Hardware(torch.device("cuda", 0), precision)
    ours, reference = (stepped(imported, batches * 4, place, optimiser=optimiser) for place in (on_gpu, CPU))
    assert ours.losses() == pytest.approx(reference.losses(), rel=0.15, abs=0.05)
    assert len(moved(ours)) > 0.9 * len(moved(reference))
