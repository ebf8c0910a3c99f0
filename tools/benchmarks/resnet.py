"""station beside a fine-tuned ResNet-50 in onnxruntime. It needs the `deep` extra.

python -m tools.benchmarks.resnet DATA_FOLDER {speed,accuracy} ... [--epochs N]

`speed` takes a minute. `accuracy` trains four networks, on a GPU if there is one.
"""

import argparse
import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import timm
import timm.utils
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from station import Grader
from station.images.pictures import read_picture
from station.parallel import CORES
from station.vision.compiled import Array
from station.vision.networks import PICTURE, open_session
from tools.accuracy import trained
from tools.accuracy.common import held_out, photos_of
from tools.benchmarks import baseline
from tools.benchmarks.interfaces import frames_of, graded
from tools.build_models.device import DEVICE
from tools.build_models.photographs import Health, Photograph

WEIGHTS = "resnet50.a1_in1k"
SIDE_PX = 224
BATCH, RATE = 16, 1e-3
_AUGMENT = v2.Compose(
    [
        v2.RandomResizedCrop(SIDE_PX, scale=(0.7, 1)),
        v2.RandomHorizontalFlip(),
        v2.RandomVerticalFlip(),
        v2.ColorJitter(brightness=0.2, contrast=0.2, saturation=0.2),
    ]
)


class Classifier(nn.Module):
    """From red, green and blue planes of 8 bits to the scores of sound and of bad."""

    def __init__(self) -> None:
        super().__init__()
        self.body = timm.create_model(WEIGHTS, pretrained=True, num_classes=2)
        timm.utils.freeze(self.body, ["conv1", "bn1", "layer1", "layer2"])  # edges and textures
        self.mean, self.spread = (
            nn.Buffer(255 * torch.tensor(self.body.pretrained_cfg[key])[:, None, None])
            for key in ("mean", "std")
        )

    def forward(self, planes: Tensor) -> Tensor:
        return self.body((planes.float() - self.mean) / self.spread)


class Deployed:
    """A classifier in onnxruntime, on one thread as station's networks are."""

    def __init__(self, classifier: Classifier) -> None:
        stream, example = io.BytesIO(), torch.zeros(1, 3, SIDE_PX, SIDE_PX, dtype=torch.uint8)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the newer exporter needs a further library
            torch.onnx.export(
                classifier.cpu().eval(), (example,), stream, input_names=[PICTURE], dynamo=False
            )
        self._session = open_session(stream.getvalue())

    def is_bad(self, bgr: Array) -> bool:
        (scores,) = self._session.run(None, {PICTURE: _planes(bgr)[None]})
        return bool(scores.argmax())

    def is_bad_raw(self, raw: Array) -> bool:
        """It skips the demosaicing, as the fastest OpenCV baseline does."""
        return self.is_bad(cv2.merge([raw[1::8, 1::8], raw[0::8, 1::8], raw[0::8, 0::8]]))


def _planes(bgr: Array) -> Array:
    square = cv2.resize(bgr, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(square.transpose(2, 0, 1)[::-1])


def _augmented(rows: list[tuple[Tensor, int]]) -> tuple[Tensor, Tensor]:
    planes, labels = zip(*rows, strict=True)
    return torch.stack([_AUGMENT(each) for each in planes]), torch.tensor(labels)


def fine_tuned(data: Path, photos: Sequence[Photograph], epochs: int) -> Classifier:
    torch.manual_seed(0)
    rows = [
        (torch.from_numpy(_planes(read_picture(data / p.name).pixels)), int(p.health == Health.BAD))
        for p in photos
    ]
    batches = DataLoader(
        rows, BATCH, shuffle=True, drop_last=True, collate_fn=_augmented, num_workers=CORES // 4
    )
    classifier: Classifier = Classifier().to(DEVICE, memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(classifier.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, epochs * len(batches))
    for _ in range(epochs):
        for planes, labels in batches:
            optimiser.zero_grad()
            scores = classifier(planes.to(DEVICE, memory_format=torch.channels_last))
            nn.functional.cross_entropy(scores, labels.to(DEVICE), label_smoothing=0.1).backward()
            optimiser.step()
            schedule.step()
    return classifier


def accuracy(data: Path, epochs: int) -> None:
    """Both learn from the same four fifths of a set's fruit, and grade the other fifth."""
    print("| Set | Held-out pictures | Wrong: `station train` | Wrong: ResNet-50 |")
    print("|---|---|---|---|")
    for folder in trained.LABELLED:
        learned = [p for p in photos_of(data, folder) if not p.held_out]
        resnet, tested = Deployed(fine_tuned(data, learned, epochs)), held_out(data, folder)
        theirs = sum(
            resnet.is_bad(read_picture(data / p.name).pixels) != (p.health == Health.BAD)
            for p in tested
        )
        ours = trained.graded_right(data, folder).count(False)
        print(f"| `{folder}` | {len(tested)} | {ours} | {theirs} |", flush=True)


def speed(data: Path) -> None:
    """A network's time does not depend on what it has learned, so this one is not fine-tuned."""
    grader = Grader.load("apple", mm_per_px=baseline.MM_PER_PX)
    pipelines: dict[str, Callable[[Array], object]] = {
        "ResNet-50": Deployed(Classifier()).is_bad_raw,
        "station": partial(graded, grader, "BayerRG8"),
    }
    theirs, ours = baseline.median_ms(pipelines, frames_of(data / "golden-apples") * 4).values()
    print(f"From a raw 5 MP frame: ResNet-50 {theirs:.1f} ms, station {ours:.2f} ms.")
    print(f"station is {theirs / ours:.0f} times as fast.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=("speed", "accuracy"))
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    if "speed" in arguments.parts:
        speed(arguments.data)
    if "accuracy" in arguments.parts:
        accuracy(arguments.data, arguments.epochs)


if __name__ == "__main__":
    main()
