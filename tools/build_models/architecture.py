"""The two networks, and their export."""

import io
import warnings

import numpy as np
import onnx
import timm
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from station.vision.features.catalogue import LOOK
from station.vision.networks import PICTURE
from station.vision.skin.kinds import Kind
from station.vision.skin.network import CELLS

# Without squeeze-and-excite or hard swish, it runs and trains in 60% of the usual one's time.
BACKBONE = "tf_mobilenetv3_small_minimal_100.in1k"
_HALF_PRECISION_FROM = 256  # numbers in a tensor


class _Pyramid(nn.Module):
    """The backbone's features at strides of 32 down to 4, summed into a map at a stride of 4."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            BACKBONE, pretrained=True, features_only=True, out_indices=(1, 2, 3, 4), pad_type=""
        )
        widths = self.backbone.feature_info.channels()
        self.deepest = widths[-1]
        self.whole = nn.Conv2d(self.deepest, channels, 1)
        self.laterals = nn.ModuleList(nn.Conv2d(width, channels, 1) for width in widths)
        self.mixers = nn.ModuleList(_separable(channels) for _ in widths[:-1])

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """The map, and the mean of the deepest features."""
        *finer, deepest = self.backbone(picture)
        pooled = functional.adaptive_avg_pool2d(deepest, 1)
        summed = self.laterals[-1](deepest) + self.whole(pooled)
        for level in reversed(range(len(finer))):
            enlarged = functional.interpolate(summed, scale_factor=2.0, mode="bilinear")
            summed = self.mixers[level](enlarged + self.laterals[level](finer[level]))
        return summed, pooled.flatten(1)


def _separable(channels: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels, channels, 3, 1, 1, groups=channels, bias=False),
        nn.BatchNorm2d(channels),
        nn.ReLU(),
        nn.Conv2d(channels, channels, 1, bias=False),
        nn.BatchNorm2d(channels),
        nn.ReLU(),
    )


class Skin(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        channels = 32
        self.pyramid = _Pyramid(channels)
        self.scores = nn.Conv2d(channels, len(Kind), 1)
        self.look = nn.Linear(self.pyramid.deepest + 2 * channels, 1 + LOOK)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The scores, the details, and the log-odds of spoilage followed by the look."""
        details, pooled = self.pyramid(picture)
        usual = functional.adaptive_avg_pool2d(details, 1).flatten(1)
        most = functional.max_pool2d(details, CELLS).flatten(1)
        pooled = functional.dropout(pooled, 0.1, self.training)
        return self.scores(details), details, self.look(torch.cat([pooled, usual, most / 4], 1))


class Finder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pyramid = _Pyramid(24)
        self.scores = nn.Conv2d(24, 4, 1)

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
