"""A convolutional body and a classifying head, and where in a picture the two find their answer."""

import itertools
import math
import time
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from station.errors import MissingExtraError, StationError
from station.lab.deep.catalogue import Design
from station.vision.compiled import Array

try:
    import timm
    import torch
    from torch import nn
except ModuleNotFoundError as missing:
    raise MissingExtraError(missing.name, "deep") from None

BATCH = 16
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_MEAN, _SPREAD = (
    255 * torch.tensor(levels).view(3, 1, 1)
    for levels in (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
)
# Twice as fast on a processor that has the instructions, and far slower on one that does not.
_HALVED = DEVICE.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
_DENSE = 128


@dataclass(frozen=True)
class Network:
    body: Any
    """From pictures to the last convolution's maps."""
    pool: Any
    """From those maps to a vector, with nothing to learn."""
    head: Any
    """From that vector to a score for each grade."""
    first_cell_px: float | None

    def maps(self, rgb: torch.Tensor) -> torch.Tensor:
        """`rgb` is (n, 3, side, side), in 8 bits."""
        device = next(self.body.parameters()).device
        pictures = ((rgb - _MEAN) / _SPREAD).to(device, memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16, enabled=_HALVED):
            maps = self.body(pictures)
        return (maps[-1] if isinstance(maps, list) else maps).float()

    def embed(self, rgb: torch.Tensor) -> torch.Tensor:
        return self.pool(self.maps(rgb))

    def gradcam(self, rgb: Array) -> Array:
        """(n, side, side) weights of the evidence for each picture's likeliest grade."""
        heats = []
        for batch in torch.from_numpy(rgb).split(BATCH):
            with torch.no_grad():
                maps = self.maps(batch)
            scores = self.head(self.pool(maps.requires_grad_()))
            # What raises every grade's score alike is evidence for none.
            lead = scores.max(dim=1).values - scores.mean(dim=1)
            (slopes,) = torch.autograd.grad(lead.sum(), maps)
            cells = (slopes.mean(dim=(2, 3), keepdim=True) * maps.detach()).sum(dim=1)
            heats += [self._enlarged(each, rgb.shape[-1]) for each in cells.cpu().numpy()]
        return np.maximum(heats, 0)

    def _enlarged(self, cells: Array, side_px: int) -> Array:
        """A plain resize would put a ResNet's evidence 16 pixels down and to the right."""
        stride = 2 ** round(math.log2(side_px / len(cells)))
        first = (stride - 1) / 2 if self.first_cell_px is None else self.first_cell_px
        placing = np.array([[stride, 0, first], [0, stride, first]], float)
        size, border = (side_px, side_px), cv2.BORDER_REPLICATE
        return cv2.warpAffine(cells, placing, size, flags=cv2.INTER_CUBIC, borderMode=border)

    def prediction_ms(self, rgb: Array) -> float:
        """The median time for one picture on one thread of the processor, as the others are."""
        on_cpu = replace(self, body=deepcopy(self.body).cpu(), head=deepcopy(self.head).cpu())
        threads, times_s = torch.get_num_threads(), []
        torch.set_num_threads(1)
        with torch.no_grad():
            for picture in torch.from_numpy(rgb[:9]).split(1):
                start_s = time.perf_counter()
                on_cpu.head(on_cpu.embed(picture))
                times_s.append(time.perf_counter() - start_s)
        torch.set_num_threads(threads)
        return 1000 * float(np.median(times_s))


def build(design: Design, grades: int, side_px: int, body: Any = None) -> Network:
    """An untrained network. A frozen `body` can be given, so that it is loaded only once."""
    if design.weights:
        body = body or _pretrained(design.weights)
        width = body.feature_info.channels()[-1]
        pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        head = [nn.BatchNorm1d(width, affine=False), nn.Dropout(0.3), nn.Linear(width, grades)]
        nn.init.zeros_(head[-1].weight)  # or its first, random answers would upset the backbone
    else:
        *layers, last_pooling = itertools.chain.from_iterable(
            (nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
            for before, after in itertools.pairwise((3, *design.widths))
        )
        body, pool = nn.Sequential(*layers), nn.Sequential(last_pooling, nn.Flatten())
        width = design.widths[-1] * (side_px >> len(design.widths)) ** 2
        head = [nn.Linear(width, _DENSE), nn.ReLU(), nn.Dropout(0.5), nn.Linear(_DENSE, grades)]
        if len(design.widths) > 3:  # the improved network's extra layer comes with a dropout
            head.insert(0, nn.Dropout(0.25))
    body = body.to(DEVICE, memory_format=torch.channels_last).eval()
    return Network(body, pool, nn.Sequential(*head).to(DEVICE).eval(), design.first_cell_px)


def _pretrained(weights: str) -> Any:
    last = -2 if weights.startswith("vgg") else -1  # VGG ends with a pooling, not a convolution
    try:
        return timm.create_model(weights, pretrained=True, features_only=True, out_indices=[last])
    except OSError as error:
        raise StationError(
            f"The weights timm/{weights} could not be fetched from Hugging Face. Connect to it "
            f"once, or point HF_HOME at a cache that holds them. The cause: {error}"
        ) from None
