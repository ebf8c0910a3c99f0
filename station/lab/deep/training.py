"""Train a network on each split, with augmentation and early stopping."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from station.errors import InputError
from station.lab.deep.catalogue import Design
from station.lab.deep.network import BATCH, DEVICE, Network, build
from station.learn.dataset import Dataset, Progress
from station.learn.fitting import Split, folds
from station.vision.compiled import Array

# isort: split
# These come second, since `network` says what to install if they are missing.
import torch
from torch import nn
from torchvision.transforms import v2

_LEAST_FRUIT = 5  # of each grade, to train on some, stop on others and test on the rest
_STOPPING_FOLDS = 6  # one of them is the validation set
_FROZEN_DRAWS = 3
_SLOW, _FAST = 1e-4, 1e-3  # Adam's rates. Only a new head on a pretrained body takes the second.
_AUGMENT = v2.Compose(
    [
        v2.RandomHorizontalFlip(),
        v2.RandomVerticalFlip(),
        v2.RandomAffine(15, scale=(1, 1.25), interpolation=v2.InterpolationMode.BILINEAR),
        v2.ColorJitter(brightness=0.2, contrast=0.2),
    ]
)

type Embed = Callable[[Array, bool], torch.Tensor]
"""The vectors of the pictures at some rows: augmented, or as they are."""


@dataclass(frozen=True)
class Trial:
    """A network, and its answers for fruit that played no part in training or stopping it."""

    network: Network
    test: Array
    votes: Array
    curve: list[dict[str, float]]
    """For each epoch, the loss and accuracy in training and in validation."""


def trials(
    name: str,
    design: Design,
    data: Dataset,
    rgb: Array,
    splits: list[Split],
    seed: int,
    progress: Progress,
) -> Iterator[Trial]:
    for label, grade in enumerate(data.source.grades):
        if len(set(data.groups[data.labels == label])) < _LEAST_FRUIT:
            raise InputError(f"A network needs at least {_LEAST_FRUIT} fruit of the grade {grade}.")
    torch.manual_seed(seed)
    pictures, labels = torch.from_numpy(rgb), torch.from_numpy(data.labels).to(DEVICE)
    shape, body = (len(data.source.grades), rgb.shape[-1]), None
    if design.frozen:
        shared = build(design, *shape)
        body, kept = shared.body, _embedded_once(shared, pictures, progress, name)
    for number, (train, test) in enumerate(splits, 1):
        network = build(design, *shape, body)
        embed = kept if design.frozen else _embedded_afresh(network, pictures)
        learn, stop = (train[rows] for rows in folds(data.subset(train), _STOPPING_FOLDS, seed)[0])
        epochs = _epochs(network, design, embed, labels, learn, stop)
        curve = list(progress(epochs, design.most_epochs, f"{name}, {number} of {len(splits)}"))
        yield Trial(network, test, _scores(network, embed, test).softmax(1).cpu().numpy(), curve)


def _embedded_afresh(network: Network, pictures: torch.Tensor) -> Embed:
    def embed(rows: Array, augmented: bool) -> torch.Tensor:
        chosen = pictures[rows]
        return network.embed(torch.stack(list(map(_AUGMENT, chosen))) if augmented else chosen)

    return embed


def _embedded_once(
    network: Network, pictures: torch.Tensor, progress: Progress, name: str
) -> Embed:
    """A frozen body learns nothing, so one pass over a few augmentations serves every split."""
    embed, batches = _embedded_afresh(network, pictures), _batches(np.arange(len(pictures)))
    with torch.no_grad():
        kept = torch.cat(
            [
                torch.stack([embed(rows, draw > 0) for draw in range(1 + _FROZEN_DRAWS)], dim=1)
                for rows in progress(batches, len(batches), name)
            ]
        )
    return lambda rows, augmented: kept[
        rows, torch.randint(kept.shape[1], rows.shape) if augmented else 0
    ]


def _epochs(
    network: Network, design: Design, embed: Embed, labels: torch.Tensor, learn: Array, stop: Array
) -> Iterator[dict[str, float]]:
    """Train, and leave the network as it was at its least validation loss."""
    parts = nn.ModuleList([network.head] if design.frozen else [network.head, network.body])
    rates = _FAST if design.weights else _SLOW, _SLOW
    optimiser = torch.optim.Adam(
        [{"params": p.parameters(), "lr": rate} for p, rate in zip(parts, rates, strict=False)],
        fused=True,
    )
    least, best_epoch, best = math.inf, 0, parts.state_dict()
    for epoch in range(design.most_epochs):
        parts.train()
        order, seen = learn[torch.randperm(len(learn)).numpy()], []
        for rows in _batches(order):
            scores = network.head(embed(rows, True))
            optimiser.zero_grad()
            nn.functional.cross_entropy(scores, labels[rows]).backward()
            optimiser.step()
            seen.append(scores.detach())
        parts.eval()
        loss, accuracy = _marked(torch.cat(seen), labels[order])
        validation_loss, validation_accuracy = _marked(_scores(network, embed, stop), labels[stop])
        if validation_loss < least:
            least, best_epoch, best = validation_loss, epoch, copy.deepcopy(parts.state_dict())
        yield {
            "loss": loss,
            "accuracy": accuracy,
            "validation_loss": validation_loss,
            "validation_accuracy": validation_accuracy,
        }
        if epoch - best_epoch >= design.patience:
            break
    parts.load_state_dict(best)


def _scores(network: Network, embed: Embed, rows: Array) -> torch.Tensor:
    with torch.no_grad():
        return torch.cat([network.head(embed(batch, False)) for batch in _batches(rows)])


def _marked(scores: torch.Tensor, labels: torch.Tensor) -> tuple[float, float]:
    right = (scores.argmax(dim=1) == labels).float()
    return float(nn.functional.cross_entropy(scores, labels)), float(right.mean())


def _batches(rows: Array) -> list[Array]:
    """Of even size, since batch normalisation cannot learn from a last batch of one."""
    return np.array_split(rows, math.ceil(len(rows) / BATCH))
