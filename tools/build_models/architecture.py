"""The two networks, and their export."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from station.vision.features.catalogue import LOOK
from station.vision.networks import PICTURE
from station.vision.skin.kinds import Kind
from station.vision.skin.network import CELLS
from tools.build_models.backbone import Backbone, Widths

_HALF_PRECISION_FROM = 256  # numbers in a tensor


@dataclass(frozen=True)
class Shape:
    backbone: Widths
    channels: int
    """Of the maps on the way back up."""
    details: int
    """Of the last map."""


SKIN = Shape(Widths((16, 48, 48, 64, 96, 0, 64, 0, 144, 192, 0), 192), 16, 32)
FINDER = Shape(Widths((8, 32, 0, 48, 64, 0, 48, 0, 96, 0, 0), 64), 16, 16)


class _Pyramid(nn.Module):
    """The backbone's features at strides of 32 down to 4, summed into a map at a stride of 4."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.backbone, channels = Backbone(shape.backbone), shape.channels
        self.whole = nn.Conv2d(shape.backbone.deepest, channels, 1)
        self.laterals = nn.ModuleList(nn.Conv2d(n, channels, 1) for n in self.backbone.channels)
        self.mixers = nn.ModuleList(
            _separable(channels, made) for made in (shape.details, channels, channels)
        )

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """The map, and the mean of the deepest features."""
        *finer, deepest = self.backbone(picture)
        pooled = functional.adaptive_avg_pool2d(deepest, 1)
        summed = self.laterals[-1](deepest) + self.whole(pooled)
        for level in reversed(range(len(finer))):
            enlarged = functional.interpolate(summed, scale_factor=2.0, mode="bilinear")
            summed = self.mixers[level](enlarged + self.laterals[level](finer[level]))
        return summed, pooled.flatten(1)


def _separable(channels: int, made: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels, channels, 3, 1, 1, groups=channels, bias=False),
        nn.BatchNorm2d(channels),
        nn.ReLU(),
        nn.Conv2d(channels, made, 1, bias=False),
        nn.BatchNorm2d(made),
        nn.ReLU(),
    )


class Skin(nn.Module):
    def __init__(self, shape: Shape = SKIN) -> None:
        super().__init__()
        self.pyramid = _Pyramid(shape)
        self.scores = nn.Conv2d(shape.details, len(Kind), 1)
        self.look = nn.Linear(shape.backbone.deepest + 2 * shape.details, 1 + LOOK)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The scores, the details, and the log-odds of spoilage followed by the look."""
        details, pooled = self.pyramid(picture)
        usual = functional.adaptive_avg_pool2d(details, 1).flatten(1)
        most = functional.max_pool2d(details, CELLS).flatten(1)
        pooled = functional.dropout(pooled, 0.1, self.training)
        return self.scores(details), details, self.look(torch.cat([pooled, usual, most / 4], 1))


class Finder(nn.Module):
    def __init__(self, shape: Shape = FINDER) -> None:
        super().__init__()
        self.pyramid = _Pyramid(shape)
        self.scores = nn.Conv2d(shape.details, 4, 1)

    def forward(self, picture: Tensor) -> Tensor:
        """The log-odds of fruit, at half the picture's size."""
        return functional.pixel_shuffle(self.scores(self.pyramid(picture)[0]), 2)


def exported(network: nn.Module, side_px: int, outputs: list[str], any_size: bool) -> bytes:
    stream, example = io.BytesIO(), (torch.zeros(1, 3, side_px, side_px),)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the newer exporter needs a further library
        torch.onnx.export(
            network.cpu().eval(),
            example,
            stream,
            input_names=[PICTURE],
            output_names=outputs,
            dynamic_axes={PICTURE: {2: "height", 3: "width"}} if any_size else None,
            opset_version=17,
            dynamo=False,
        )
    return bytes(_halved(onnx.load_from_string(stream.getvalue())).SerializeToString())


def _halved(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store the weights in 16 bits. onnxruntime widens them again as it loads."""
    for tensor in model.graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= _HALF_PRECISION_FROM:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model
