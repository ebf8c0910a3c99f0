"""Train the skin network and the finder. Each takes one core."""

import sys
import time
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from station.vision.compiled import Array
from station.vision.features import catalogue
from station.vision.finding.finder import as_input
from station.vision.networks import SCORES
from station.vision.skin import network as skin
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from tools.build_models import lessons, overviews
from tools.build_models.architecture import Finder, Skin, exported
from tools.build_models.close_ups import CloseUp, CloseUps
from tools.build_models.lessons import NO_FRUIT, Lesson

BATCH = 24
_BACKBONE_RATE, _HEAD_RATE = 1.2e-3, 5e-3
_FILL = 0.93  # of a crop's side that its fruit spans
_IGNORED = -1
_WEIGHT_OF_KIND = torch.tensor([1, 1, 1.2, 1.6, 2.5, 1.5])[:, None, None]


def train_skin(taught: Sequence[Lesson], steps: int, seed: int) -> bytes:
    _use_one_core(seed)
    close_ups = CloseUps(taught, min(steps, 6000), seed)
    species = sorted(
        {each.species or NO_FRUIT for each in (*taught, *close_ups.rendered)} | {NO_FRUIT}
    )
    network = Skin()
    # These make the look say what the teacher saw, and what fruit it is. They are not exported.
    to_teachers, to_species = (nn.Linear(catalogue.LOOK, n) for n in (lessons.LOOK, len(species)))

    def loss() -> Tensor:
        batch = [close_ups.of(close_ups.deal(), skin.SIDE_PX, _FILL) for _ in range(BATCH)]
        pictures = [skin.portrait(_planes(each.rgb), each.outlined, skin.NEUTRAL) for each in batch]
        scores, _, look = network(_tensor(pictures))
        spoilt = torch.tensor([_IGNORED if c.spoilt is None else int(c.spoilt) for c in batch])
        spoilage = functional.binary_cross_entropy_with_logits(
            look[:, 0], 0.02 + 0.96 * spoilt.clamp(min=0), (spoilt != _IGNORED).float()
        )
        names = [each.lesson.species for each in batch]
        named = torch.tensor([species.index(name) if name else _IGNORED for name in names])
        naming = functional.cross_entropy(
            to_species(look[:, 1:]), named, ignore_index=_IGNORED, label_smoothing=0.05
        )
        likeness = _likeness_loss(to_teachers(look[:, 1:]), batch)
        return _kinds_loss(scores, batch) + 0.5 * spoilage + 0.25 * naming + 0.4 * likeness

    _optimise("skin", nn.ModuleList([network, to_teachers, to_species]), loss, steps)
    return exported(network, skin.SIDE_PX, [SCORES, skin.DETAILS, skin.LOOK], any_size=False)


def train_finder(taught: Sequence[Lesson], steps: int, seed: int) -> bytes:
    _use_one_core(seed)
    scenes = overviews.Overviews(taught, CloseUps(taught, min(steps, 400), seed))
    network = Finder()

    def loss() -> Tensor:
        pictures, fruit = zip(*(scenes.deal() for _ in range(BATCH)), strict=True)
        scores = network(_tensor([as_input(rgb) for rgb in pictures]))[:, 0]
        true = functional.avg_pool2d(torch.from_numpy(np.array(fruit, np.float32)), 2)
        return functional.binary_cross_entropy_with_logits(scores, true) + _dice(
            scores.sigmoid(), true, 20
        )

    _optimise("finder", network, loss, steps)
    return exported(network, overviews.SIDE_PX, [SCORES], any_size=True)


def _kinds_loss(scores: Tensor, batch: list[CloseUp]) -> Tensor:
    kinds = torch.from_numpy(np.array([each.kinds for each in batch]))
    one_hot = kinds[:, None] == torch.arange(len(Kind), dtype=torch.uint8)[:, None, None]
    # Each cell learns the share of it that each kind covers, which places an edge within it.
    shares = functional.avg_pool2d(one_hot.float(), skin.SIDE_PX // skin.CELLS)
    known, logs = shares.sum(1), scores.log_softmax(1)
    kind = -(shares * logs * _WEIGHT_OF_KIND).sum() / known.sum()
    defect = logs[:, FIRST_DEFECT:].exp().sum(1) * known
    return 2 * kind + _dice(defect, shares[:, FIRST_DEFECT:].sum(1), 4)


def _dice(found: Tensor, true: Tensor, slack: float) -> Tensor:
    """Each picture counts alike, however little of it is marked."""
    both, each = (found * true).sum((1, 2)), (found**2 + true**2).sum((1, 2))
    return (1 - (2 * both + slack) / (each + slack)).mean()


def _likeness_loss(found: Tensor, batch: list[CloseUp]) -> Tensor:
    errors = [
        functional.smooth_l1_loss(row, torch.from_numpy(each.lesson.look))
        for row, each in zip(found, batch, strict=True)
        if each.lesson.look is not None and not each.painted
    ]
    return torch.stack(errors).mean() if errors else torch.zeros(())


def _optimise(name: str, network: nn.Module, loss: Callable[[], Tensor], steps: int) -> None:
    network.to(memory_format=torch.channels_last).train()
    named = list(network.named_parameters())
    groups = [
        {"params": [p for n, p in named if ("backbone" in n) == old]} for old in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.03, fused=True)
    rates = [_BACKBONE_RATE, _HEAD_RATE]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps, pct_start=0.1)
    start_s, recent = time.monotonic(), []
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        (value := loss()).backward()
        optimiser.step()
        schedule.step()
        recent.append(value.item())
        if step % 250 == 0:
            took = f"{(time.monotonic() - start_s) / 60:.1f} min"
            print(
                f"{name}: step {step} of {steps}, loss {np.mean(recent):.3f}, {took}",
                file=sys.stderr,
            )
            recent.clear()


def _use_one_core(seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)


def _planes(rgb: Array) -> Array:
    return np.ascontiguousarray(rgb.transpose(2, 0, 1))


def _tensor(pictures: list[Array]) -> Tensor:
    return torch.from_numpy(np.array(pictures)).contiguous(memory_format=torch.channels_last)
