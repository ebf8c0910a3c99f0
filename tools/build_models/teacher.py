"""DINOv2, taught by a few labelled pictures, labels the pixels of all the others.

It is two hundred times too slow for the line, but it needs few examples.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from station.vision.compiled import Array, Bytes
from station.vision.skin.kinds import FIRST_DEFECT, Kind
from tools.build_models.device import DEVICE
from tools.build_models.labels import UNKNOWN, Known
from tools.build_models.lessons import LOOK, Lesson
from tools.build_models.photographs import Health
from tools.build_models.scenes import Scene

BACKBONE = "vit_small_patch14_reg4_dinov2.lvd142m"
_SIDE_PX = 224
_BLOCKS = (4, 9)  # an early one for texture, and a late one for what a thing is
_BATCH = 8
_MAP_PX = 64
_LEAST_BAD_SHARE = 0.06  # of a bad fruit's skin, which must be some defect
_UNSURE = 0.12  # a chance of a defect that is this near to a half teaches nothing
_LOST_RIM = 0.02  # of the scene
_RARE_KINDS = torch.tensor([1, 1, 2.5, 1.2, 2.5, 2.5])


class _Head(nn.Module):
    """Says what each patch is, and sharpens that by the picture's own edges."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.patches = nn.Sequential(
            nn.Dropout2d(0.15), nn.Conv2d(channels, 64, 1), nn.GELU(), nn.Conv2d(64, 12, 3, 1, 1)
        )
        self.pixels = nn.Sequential(
            *(nn.Conv2d(12 + 6, 16, 3, 1, 1), nn.GELU(), nn.Conv2d(16, 16, 3, 1, 1), nn.GELU()),
            nn.Conv2d(16, 1 + len(Kind), 1),
        )

    def forward(self, features: Tensor, rgb: Tensor) -> Tensor:
        """Log-odds of fruit, and then of each kind."""
        coarse = functional.interpolate(self.patches(features), rgb.shape[2:], mode="bilinear")
        around = functional.interpolate(
            functional.avg_pool2d(rgb, 8), rgb.shape[2:], mode="bilinear"
        )
        guide = torch.cat([coarse, 4 * (rgb - 0.5), 8 * (rgb - around)], 1)
        return coarse[:, : 1 + len(Kind)] + self.pixels(guide)


def patch_features(scenes: Sequence[Scene]) -> Array:
    """(scenes, channels, 16, 16), in half precision."""
    model = timm.create_model(BACKBONE, pretrained=True, img_size=_SIDE_PX)
    model.to(DEVICE).eval().requires_grad_(False)
    mean, spread = (torch.tensor(model.pretrained_cfg[k])[:, None, None] for k in ("mean", "std"))
    side = _SIDE_PX // model.patch_embed.patch_size[0]
    features = np.empty((len(scenes), len(_BLOCKS) * model.embed_dim, side, side), np.float16)
    for start in range(0, len(scenes), _BATCH):
        pictures = _stacked(scenes[start : start + _BATCH], _SIDE_PX)
        maps = model.forward_intermediates(
            ((pictures - mean) / spread).to(DEVICE),
            _BLOCKS,
            norm=True,
            stop_early=True,
            intermediates_only=True,
        )
        features[start : start + _BATCH] = torch.cat(maps, 1).cpu().numpy()
    return features


def teach(
    scenes: Sequence[Scene], known: Sequence[Known], features: Array, steps: int
) -> list[Lesson]:
    rgb = _stacked(scenes, _MAP_PX)
    head = _fit_head(scenes, known, torch.from_numpy(features), rgb, steps).eval()
    maps, looks = [], []
    with torch.inference_mode():
        for start in range(0, len(scenes), 64):
            patches = torch.from_numpy(features[start : start + 64]).float()
            scores = head(patches.to(DEVICE), rgb[start : start + 64].to(DEVICE)).cpu()
            maps += torch.cat([scores[:, :1].sigmoid(), scores[:, 1:].softmax(1)], 1).unbind()
            on_fruit = functional.adaptive_avg_pool2d(scores[:, :1].sigmoid(), patches.shape[2:])
            looks.append((patches * on_fruit).sum((2, 3)) / on_fruit.sum((2, 3)))
        means = torch.cat(looks)
        components, spreads, _ = torch.pca_lowrank(means, min(LOOK, len(means)), niter=6)
        # Half whitened: the first components are mostly species, and should not swamp the rest.
        weights = spreads.sqrt() / spreads.mean().sqrt() * len(means) ** 0.5
        look = functional.pad(components * weights, (0, LOOK - len(spreads))).numpy()
    return [
        _lesson(scene, labels, chances.permute(1, 2, 0).numpy(), own_look)
        for scene, labels, chances, own_look in zip(scenes, known, maps, look, strict=True)
    ]


def _fit_head(
    scenes: Sequence[Scene], known: Sequence[Known], features: Tensor, rgb: Tensor, steps: int
) -> _Head:
    def small(mask: Bytes | None) -> Array:
        if mask is None:
            return np.full((_MAP_PX, _MAP_PX), UNKNOWN, np.uint8)
        return cv2.resize(mask, (_MAP_PX, _MAP_PX), interpolation=cv2.INTER_NEAREST_EXACT)

    fruit = torch.from_numpy(np.array([small(each.fruit) for each in known]))
    kinds = torch.from_numpy(np.array([small(each.kinds) for each in known]))
    sound, bad = (
        torch.tensor([scene.photo.health == health for scene in scenes])
        for health in (Health.SOUND, Health.BAD)
    )
    labelled = torch.tensor([i for i, each in enumerate(known) if each.kinds is not None])
    head = _Head(features.shape[1])
    head.to(DEVICE, memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for step in range(steps):
        rows = torch.cat(
            [labelled[torch.randint(len(labelled), (12,))], torch.randint(len(scenes), (6,))]
        )
        flips = [[], [2], [3], [2, 3]][step % 4]
        patches, pixels, is_fruit, kind, is_sound, is_bad = (
            each[rows].to(DEVICE) for each in (features, rgb, fruit, kinds, sound, bad)
        )
        scores = head(patches.flip(flips).float(), pixels.flip(flips)).flip(flips)
        outlined = is_fruit != UNKNOWN
        loss = functional.binary_cross_entropy_with_logits(
            scores[:, 0][outlined], is_fruit[outlined].float()
        )
        loss += functional.cross_entropy(
            scores[:, 1:], kind.long(), _RARE_KINDS.to(DEVICE), ignore_index=UNKNOWN
        )
        loss += _by_health(scores, is_sound, is_bad)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return head


def _by_health(scores: Tensor, sound: Tensor, bad: Tensor) -> Tensor:
    """A sound fruit has no decay anywhere, and a bad one has a defect somewhere."""
    chances, on_fruit = scores[:, 1:].softmax(1), scores[:, 0].detach() > 0
    decayed = -(1 - chances[:, Kind.DECAY] + 1e-4).log() * on_fruit
    marked = (chances[:, FIRST_DEFECT:].sum(1) * on_fruit).flatten(1).sort(descending=True).values
    ranks = torch.arange(marked.shape[1], device=DEVICE)
    worst = ranks < _LEAST_BAD_SHARE * on_fruit.sum((1, 2))[:, None]
    unmarked = (-(marked + 1e-4).log() * worst).sum(1) / worst.sum(1).clamp(min=1)
    return (decayed.mean((1, 2)) * sound + 0.05 * unmarked * bad).mean()


def _lesson(scene: Scene, known: Known, chances: Array, look: Array) -> Lesson:
    size = scene.rgb.shape[1::-1]
    planes = np.array([cv2.resize(chances[..., k], size) for k in range(chances.shape[2])])
    # The teacher's outlines follow the edge better than drawn ones do. A threshold's are finer
    # still, unless it has lost a dark rim.
    fruit = (planes[0] > 0.5).view(np.uint8) * np.uint8(scene.photo.species is not None)
    if scene.thresholded is not None and np.mean(fruit > scene.thresholded) < _LOST_RIM:
        fruit = scene.thresholded
    defect = planes[1 + FIRST_DEFECT :].sum(axis=0)
    kinds = np.where(
        defect > 0.5,
        FIRST_DEFECT + planes[1 + FIRST_DEFECT :].argmax(axis=0),
        planes[1 : 1 + FIRST_DEFECT].argmax(axis=0),
    ).astype(np.uint8)
    photo, checked = scene.photo, known.kinds is not None
    if known.kinds is not None:
        kinds = known.kinds if known.fruit is None else np.where(known.fruit, known.kinds, kinds)
    else:
        kinds[np.abs(defect - 0.5) < _UNSURE] = UNKNOWN
        if photo.health == Health.SOUND:
            kinds[kinds == Kind.DECAY] = UNKNOWN
    about = photo.species, photo.health, look, checked, photo.fruit
    return Lesson(photo.set.folder, scene.rgb, fruit, kinds, *about)


def _stacked(scenes: Sequence[Scene], side_px: int) -> Tensor:
    pictures = [_squared(scene.rgb, side_px) for scene in scenes]
    return torch.from_numpy(np.array(pictures)).permute(0, 3, 1, 2) / 255


def _squared(picture: Array, side_px: int) -> Array:
    shrinking = picture.shape[0] > side_px
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    return cv2.resize(picture, (side_px, side_px), interpolation=method)
