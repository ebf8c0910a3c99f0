"""The studies as HTML files that need no other file."""

import base64
import io
import textwrap
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
from markupsafe import Markup
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.manifold import TSNE

from station.errors import MissingExtraError
from station.images.pictures import as_bgr, read_picture
from station.lab.compare import Comparison
from station.lab.deep.attention import Overlay
from station.lab.explain import Explainer, described
from station.learn.fitting import with_gaps_filled
from station.vision.compiled import Array
from station.vision.features.catalogue import INDEX

try:
    from matplotlib.figure import Figure
except ModuleNotFoundError as missing:
    raise MissingExtraError(missing.name) from None

_BOXPLOTS = 8
_MAPPED = 2000
_THUMBNAIL_PX = 110


def compare_page(comparison: Comparison) -> str:
    result, ready = comparison.result, comparison.ready
    data, grades = ready.data, ready.data.source.grades
    points = with_gaps_filled(data.vectors[:, 0], 0)[:, [INDEX[f.name] for f in ready.features]]
    varying = np.flatnonzero(points.std(axis=0) > 1e-9)
    plots = {"Accuracy, with 95% intervals": _accuracies(result["models"])}
    if len(varying):
        with np.errstate(divide="ignore"):  # a feature may part the grades perfectly
            separation = f_classif(points[:, varying], data.labels)[0]
        telling = varying[np.argsort(-separation)[:_BOXPLOTS]]
        titles = [f"{ready.features[i].name} {ready.features[i].unit}" for i in telling]
        plots["The most telling features"] = _boxplots(
            points[:, telling], titles, data.labels, grades
        )
    if len(varying) > 1:
        plots["The fruit, mapped"] = _maps(points[:, varying], data.labels, grades)
    curves = {name: _curves(result["models"][name]["curves"]) for name in comparison.gradcams}
    shown = {"plots": plots, "curves": curves, "gradcams": comparison.gradcams}
    return _render("compare.html", folder=data.source.root.name, **shown, **result)


def explain_page(result: dict[str, Any], explainer: Explainer, fruit: str) -> str:
    summary, rows = explainer.summary, [row["feature"] for row in result["importance"]]
    dependence = Figure((11, 5.5), layout="constrained")
    for i, (name, (values, votes)) in enumerate(summary.dependence.items()):
        axes = dependence.add_subplot(2, 3, i + 1)
        lines = axes.plot(values, votes)
        axes.set(xlabel=textwrap.fill(described(name), 42), ylim=(0, 1), ylabel="mean vote")
        if not i:
            axes.legend(lines, _plain(explainer.grades))

    swarm = Figure((11, 1 + 0.4 * len(rows)), layout="constrained")
    axes, jitter = (
        swarm.subplots(),
        np.random.default_rng(0).uniform(-0.25, 0.25, len(summary.values)),
    )
    for place, column in enumerate(map(explainer.features.index, rows)):
        ranks = summary.values[:, column].argsort().argsort()
        axes.scatter(
            summary.contributions[:, column, -1], place + jitter, c=ranks, cmap="coolwarm", s=9
        )
    axes.set_yticks(range(len(rows)), map(described, rows))
    axes.set_xlabel(
        f"Push towards {_plain(explainer.grades)[-1]}. Red is a high value, and blue a low one."
    )
    axes.invert_yaxis()
    plots = {"SHAP summary": _drawn(swarm), "Partial dependence": _drawn(dependence)}
    return _render("explain.html", plots=plots, why=Markup(fruit), **result)


def why_fragment(why: dict[str, Any], explainer: Explainer, overlay: Array | None = None) -> str:
    """One fruit's explanation, as part of a page."""
    figure = Figure((5, 4), layout="constrained")
    axes: Any = figure.subplots()
    data = explainer.data
    dots = [
        axes.scatter(*explainer.places[data.labels == r].T, s=8)
        for r in range(len(data.source.grades))
    ]
    axes.scatter(
        *np.transpose([near["place"] for near in why["nearest"]]), s=90, fc="none", ec="black"
    )
    star = axes.scatter(*why["place"], marker="*", s=260, c="black")
    axes.legend([*dots, star], [*_plain(data.source.grades), "this fruit"])
    axes.set(title="PCA of the training fruit", xticks=[], yticks=[])
    shown = {"map": _drawn(figure), "overlay": None if overlay is None else _jpeg(overlay)}
    return _render("why.html", thumbnail=partial(_thumbnail, data.source.root), **shown, **why)


def _thumbnail(folder: Path, name: str) -> str:
    picture = read_picture(folder / name, may_halve=True)
    bgr = as_bgr(picture.pixels, picture.pixel_format)
    zoom = _THUMBNAIL_PX / max(bgr.shape)
    return _jpeg(cv2.resize(bgr, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))


def _jpeg(bgr: Array) -> str:
    return _inline("jpeg", cv2.imencode(".jpg", bgr)[1].tobytes())


def audit_page(result: dict[str, Any], folder: Path, gradcams: list[Overlay]) -> str:
    thumbnail = partial(_thumbnail, folder)
    bars = {
        "guessing the commonest grade": result["majority_accuracy"],
        "the background alone": result["background_accuracy"],
        f"the fruit, split by {result['grouped_by']}": result["accuracy"],
        "the fruit, with copies leaking": result["leaky_accuracy"],
    }
    plots = {"Accuracy": _bars(bars), "Grades that change": _bars(result["sensitivity"])}
    shown = {"plots": plots, "thumbnail": thumbnail, "gradcams": gradcams}
    return _render("audit.html", folder=folder.name, **shown, **result)


def _render(template: str, **content: Any) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("station.lab"), autoescape=True)
    pages.filters |= {"pct": "{:.1%}".format, "jpeg": _jpeg}
    return pages.get_template(template).render(content)


def _inline(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _drawn(figure: Figure) -> str:
    figure.savefig(stream := io.BytesIO(), format="png", dpi=90)
    return _inline("png", stream.getvalue())


def _plain(names: list[str]) -> list[str]:
    return [name.replace("$", r"\$") for name in names]  # or matplotlib reads it as mathematics


def _bars(shares: dict[str, float]) -> str:
    figure = Figure((10, 0.8 + 0.35 * len(shares)), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(
        axes.barh(list(shares), [100 * share for share in shares.values()]), fmt=" %.1f%%"
    )
    axes.set(xlim=(0, 110), xlabel="% of images")
    axes.invert_yaxis()
    return _drawn(figure)


def _accuracies(models: dict[str, Any]) -> str:
    figure = Figure((10, 0.8 + 0.35 * len(models)), layout="constrained")
    axes = figure.subplots()
    for name, model in reversed(models.items()):
        axes.plot(
            100 * np.array(model["interval"]),
            [name, name],
            "C0",
            100 * model["accuracy"],
            name,
            "C0o",
        )
    axes.set_xlabel("% right")
    axes.grid(axis="x")
    return _drawn(figure)


def _curves(curves: list[list[dict[str, float]]]) -> str:
    """Each split's training, epoch by epoch."""
    figure = Figure((10, 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for curve in curves:
            axes.set_prop_cycle(None)
            values = [(epoch[name], epoch[f"validation_{name}"]) for epoch in curve]
            lines = axes.plot(range(1, len(curve) + 1), values, ".-", alpha=0.6)
        axes.set(xlabel="epoch", ylabel=name)
        axes.locator_params("x", integer=True)
    axes.legend(lines, ["training", "validation"])
    return _drawn(figure)


def _boxplots(points: Array, titles: list[str], labels: Array, grades: list[str]) -> str:
    figure = Figure((11, 5.5), layout="constrained")
    for i, title in enumerate(titles):
        axes = figure.add_subplot(2, _BOXPLOTS // 2, i + 1)
        axes.boxplot(
            [points[labels == rank, i] for rank in range(len(grades))], tick_labels=_plain(grades)
        )
        axes.set_title(title, fontsize=9)
    return _drawn(figure)


def _maps(points: Array, labels: Array, grades: list[str]) -> str:
    step = -(-len(points) // _MAPPED)
    scores, labels = ((points - points.mean(axis=0)) / points.std(axis=0))[::step], labels[::step]
    methods = {"PCA": PCA(2), "t-SNE": TSNE(perplexity=min(30, len(scores) / 4), random_state=0)}
    figure = Figure((11, 5), layout="constrained")
    for axes, (title, method) in zip(figure.subplots(1, 2), methods.items(), strict=True):
        places = method.fit_transform(scores)
        dots = [axes.scatter(*places[labels == rank].T, s=8) for rank in range(len(grades))]
        axes.set(title=title, xticks=[], yticks=[])
        axes.legend(dots, _plain(grades))
    return _drawn(figure)
