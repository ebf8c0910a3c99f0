"""Train the skin network and the finder, side by side. Each takes half of the cores."""

import sys
import time
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

from station.parallel import CORES, keep_freed_memory
from station.vision.features import catalogue
from station.vision.networks import SCORES
from station.vision.skin import network as skin
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from tools.build_models import lessons, overviews
from tools.build_models.architecture import Finder, Skin, exported
from tools.build_models.batches import IGNORED, Batch, FinderBatches, SkinBatches
from tools.build_models.device import DEVICE
from tools.build_models.lessons import Lesson

_BACKBONE_RATE, _HEAD_RATE = 1.2e-3, 5e-3
_WEIGHT_OF_KIND = 1, 1, 1.2, 1.6, 2.5, 1.5


def train_skin(taught: Sequence[Lesson], steps: int, seed: int) -> bytes:
    _use_one_thread(seed)
    batches, network = SkinBatches(taught, steps, seed), Skin()
    _optimise("skin", _SkinLoss(network, len(batches.species)), batches, steps)
    return exported(network, skin.SIDE_PX, [SCORES, skin.DETAILS, skin.LOOK], any_size=False)


def train_finder(taught: Sequence[Lesson], steps: int, seed: int) -> bytes:
    _use_one_thread(seed)
    batches, network = FinderBatches(taught, steps, seed), Finder()
    _optimise("finder", _FinderLoss(network), batches, steps)
    return exported(network, overviews.SIDE_PX, [SCORES], any_size=True)


class _SkinLoss(nn.Module):
    def __init__(self, network: Skin, species: int) -> None:
        super().__init__()
        self.network = network
        # These make the look say what the teacher saw, and what fruit it is. They are not exported.
        self.to_teachers = nn.Linear(catalogue.LOOK, lessons.LOOK)
        self.to_species = nn.Linear(catalogue.LOOK, species)
        self.weights = nn.Buffer(torch.tensor(_WEIGHT_OF_KIND)[:, None, None])

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        scores, _, look = self.network(_channels_last(batch["pictures"]))
        spoilt, has_look = batch["spoilt"], batch["has_look"]
        spoilage = functional.binary_cross_entropy_with_logits(
            look[:, 0], 0.02 + 0.96 * spoilt.clamp(min=0), (spoilt != IGNORED).float()
        )
        naming = functional.cross_entropy(
            self.to_species(look[:, 1:]),
            batch["species"],
            ignore_index=IGNORED,
            label_smoothing=0.05,
        )
        unlike = functional.smooth_l1_loss(
            self.to_teachers(look[:, 1:]), batch["look"], reduction="none"
        )
        likeness = (unlike.mean(1) * has_look).sum() / has_look.sum().clamp(min=1)
        kinds = self._of_kinds(scores, batch["kinds"])
        return kinds + 0.5 * spoilage + 0.25 * naming + 0.4 * likeness

    def _of_kinds(self, scores: Tensor, kinds: Tensor) -> Tensor:
        one_hot = torch.stack([kinds == kind for kind in range(len(Kind))], 1)
        # Each cell learns the share of it that each kind covers, which places an edge within it.
        shares = functional.avg_pool2d(one_hot.float(), skin.SIDE_PX // skin.CELLS)
        known, logs = shares.sum(1), scores.log_softmax(1)
        kind = -(shares * logs * self.weights).sum() / known.sum()
        defect = logs[:, FIRST_DEFECT:].exp().sum(1) * known
        return 2 * kind + _dice(defect, shares[:, FIRST_DEFECT:].sum(1), 4)


class _FinderLoss(nn.Module):
    def __init__(self, network: Finder) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        scores, true = self.network(_channels_last(batch["pictures"]))[:, 0], batch["fruit"]
        each_pixel = functional.binary_cross_entropy_with_logits(scores, true)
        return each_pixel + _dice(scores.sigmoid(), true, 20)


def _dice(found: Tensor, true: Tensor, slack: float) -> Tensor:
    """Each picture counts alike, however little of it is marked."""
    both, each = (found * true).sum((1, 2)), (found**2 + true**2).sum((1, 2))
    return (1 - (2 * both + slack) / (each + slack)).mean()


def _optimise(name: str, loss: nn.Module, batches: Callable[[int], Batch], steps: int) -> None:
    loss.to(DEVICE, memory_format=torch.channels_last).train()
    named = list(loss.named_parameters())
    groups = [
        {"params": [p for n, p in named if ("backbone" in n) == old]} for old in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.03, fused=True)
    rates = [_BACKBONE_RATE, _HEAD_RATE]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps, pct_start=0.1)
    spare = max(CORES // 2 - 1, 0)
    dealt = DataLoader(
        range(steps),
        batch_size=None,
        collate_fn=batches,
        num_workers=spare,
        multiprocessing_context="fork" if spare else None,  # so that they share the lessons
    )
    start_s, recent = time.monotonic(), []
    for step, batch in enumerate(dealt, 1):
        optimiser.zero_grad()
        value = loss({key: torch.from_numpy(each).to(DEVICE) for key, each in batch.items()})
        value.backward()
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


def _use_one_thread(seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    keep_freed_memory()


def _channels_last(pictures: Tensor) -> Tensor:
    return pictures.contiguous(memory_format=torch.channels_last)
