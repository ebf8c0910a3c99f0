"""A pretrained MobileNetV3, pruned to the channels that count for most."""

from dataclasses import dataclass

import timm
import torch
from torch import Tensor, nn

# Without squeeze-and-excite or hard swish, it runs and trains in 60% of the usual one's time.
PRETRAINED = "tf_mobilenetv3_small_minimal_100.in1k"
_LAST_OF_STRIDES = 0, 2, 7  # the blocks that end the strides of 4, 8 and 16
_ALL = slice(None)

type Layer = tuple[nn.Conv2d, nn.BatchNorm2d]


@dataclass(frozen=True)
class Widths:
    """onnxruntime works on 8 or 16 channels at once, so each of these is a multiple of that."""

    blocks: tuple[int, ...]
    """The channels kept inside each of the 11 blocks. 0 drops one that only adds to its input."""
    deepest: int


class Backbone(nn.Module):
    def __init__(self, widths: Widths) -> None:
        super().__init__()
        whole = timm.create_model(PRETRAINED, pretrained=True, pad_type="").requires_grad_(False)
        first, *others, last = (block for stage in whole.blocks for block in stage)
        layers = [
            ((whole.conv_stem, whole.bn1), (first.conv_dw, first.bn1), (first.conv_pw, first.bn2)),
            *(((b.conv_pw, b.bn1), (b.conv_dw, b.bn2), (b.conv_pwl, b.bn3)) for b in others),
        ]
        self.blocks = nn.ModuleList(
            _Block(*each, width) if width else nn.Identity()
            for each, width in zip(layers, widths.blocks, strict=True)
        )
        kept = _strongest(last.bn1, whole.conv_head.weight, widths.deepest)
        self.last = nn.Sequential(*_cut((last.conv, last.bn1), made=kept), nn.ReLU())
        finer = (layers[i][-1][0].out_channels for i in _LAST_OF_STRIDES)
        self.channels = *finer, widths.deepest

    def forward(self, picture: Tensor) -> list[Tensor]:
        """The maps at strides of 4, 8, 16 and 32."""
        maps = [picture := block(picture) for block in self.blocks]
        return [*(maps[i] for i in _LAST_OF_STRIDES), self.last(picture)]


class _Block(nn.Module):
    """It widens its input, filters each channel by itself, and narrows the result."""

    def __init__(self, widen: Layer, depthwise: Layer, narrow: Layer, width: int) -> None:
        super().__init__()
        conv, norm = narrow
        gains = norm.weight / (norm.running_var + norm.eps).sqrt()
        kept = _strongest(depthwise[1], conv.weight * gains[:, None, None, None], width)
        self.layers = nn.Sequential(
            *(*_cut(widen, made=kept), nn.ReLU()),
            *(*_cut(depthwise, made=kept), nn.ReLU()),
            *_cut(narrow, taken=kept),
        )
        self.adds = widen[0].in_channels == conv.out_channels and depthwise[0].stride == (1, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.layers(maps) if self.adds else self.layers(maps)


def _strongest(norm: nn.BatchNorm2d, next_weights: Tensor, count: int) -> Tensor:
    """The channels that move the next layer most, by the statistics that `norm` has kept."""
    spread = norm.weight * (norm.running_var / (norm.running_var + norm.eps)).sqrt()
    normal = torch.special.ndtri(torch.linspace(0.005, 0.995, 100))[:, None]
    moves = (normal * spread + norm.bias).relu().std(0) * next_weights.flatten(1).norm(dim=0)
    return moves.topk(count).indices.sort().values


def _cut(layer: Layer, made: Tensor | slice = _ALL, taken: Tensor | slice = _ALL) -> Layer:
    """A copy with only some of its output or input channels."""
    conv, norm = layer
    weights = conv.weight[made][:, taken]
    outputs, inputs, side, _ = weights.shape
    groups = outputs if conv.groups > 1 else 1
    new_conv = nn.Conv2d(
        inputs * groups, outputs, side, conv.stride, conv.padding, groups=groups, bias=False
    )
    new_conv.load_state_dict({"weight": weights})
    new_norm = nn.BatchNorm2d(outputs, norm.eps)
    new_norm.load_state_dict({k: v[made] if v.ndim else v for k, v in norm.state_dict().items()})
    return new_conv, new_norm
