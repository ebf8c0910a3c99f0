"""A fitted classifier as an ONNX file that is known to agree with it."""

import importlib
import time
import warnings
from typing import Any

import numpy as np
import onnx

from station.errors import StationError
from station.grading.model import INPUT, METADATA_KEY, OUTPUT, Metadata
from station.vision.compiled import Array, Floats
from station.vision.networks import open_session

with warnings.catch_warnings(action="ignore"):  # about its own imports from scikit-learn
    from skl2onnx import convert_sklearn, update_registered_converter
    from skl2onnx.common.data_types import FloatTensorType
    from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

PROBES = 16
_TOLERANCE = 1e-3


def to_onnx(classifier: Any, inputs: int) -> onnx.ModelProto:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the converter's own use of its dependencies
        _teach_the_converter(classifier)
        model: onnx.ModelProto = convert_sklearn(
            classifier,
            "station",
            [(INPUT, FloatTensorType([None, inputs]))],
            options={"zipmap": False},
            target_opset={"": 17, "ai.onnx.ml": 3},
        )
    return model


def _teach_the_converter(classifier: Any) -> None:
    """The boosters' converters come from onnxmltools."""
    library = type(classifier).__module__.partition(".")[0]
    if library in ("xgboost", "lightgbm"):
        converters = "XGBoost" if library == "xgboost" else "LightGbm"
        module = importlib.import_module(
            f"onnxmltools.convert.{library}.operator_converters.{converters}"
        )
        options = {"nocl": [True, False], "zipmap": [True, False, "columns"]}
        convert, shapes = (
            getattr(module, f"convert_{library}"),
            calculate_linear_classifier_output_shapes,
        )
        update_registered_converter(type(classifier), library, shapes, convert, options=options)


def prediction_ms(model: onnx.ModelProto, inputs: Floats) -> float:
    """The median processor time for one view, as the line would run it."""
    session, times_s = open_session(model.SerializeToString()), []
    for row in inputs[:50]:
        start_s = time.thread_time()
        session.run([OUTPUT], {INPUT: row[None]})
        times_s.append(time.thread_time() - start_s)
    return 1000 * float(np.median(times_s))


def check_agreement(model: onnx.ModelProto, classifier: Any, inputs: Floats) -> Array:
    """The exported model's votes on `inputs`, provided that they are the classifier's."""
    votes: Array = open_session(model.SerializeToString()).run([OUTPUT], {INPUT: inputs})[0]
    gap = float(np.abs(votes - classifier.predict_proba(inputs)).max())
    if not gap <= _TOLERANCE:
        raise StationError(
            f"The exported model's votes differ from scikit-learn's by {gap:.3f}, so nothing was "
            "written. Install another version of onnxruntime or skl2onnx."
        )
    return votes


def sealed(model: onnx.ModelProto, metadata: Metadata) -> bytes:
    onnx.helper.set_model_props(model, {METADATA_KEY: metadata.model_dump_json()})
    return bytes(model.SerializeToString())
