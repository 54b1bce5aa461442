"""`inspect` and `sample`."""

import json
import random
from pathlib import Path

from archsearch.api.arguments import SizeArgument, validate_arguments
from archsearch.inference.model import CARD_FILE
from archsearch.schemas.profile import DEFAULT_PROFILE, load_profile
from archsearch.schemas.results import ModelCard
from archsearch.space.architecture import Architecture
from archsearch.space.cost import BlockCost, Inspection
from archsearch.space.search_space import load_space
from archsearch.storage.bundles import find_bundle
from archsearch.utils.documents import dump_yaml, read_json_model
from archsearch.utils.filesystem import create_directory_atomically, require_empty_directory

_CLASSIFIER_SIZE, _LIBRARY_PREFIXES = (224, 224), ("timm:", "torchvision:")


def inspect(
    architecture: str | Path,
    *,
    classes: int | None = None,
    size: SizeArgument | None = None,
    profile: str | Path = DEFAULT_PROFILE,
) -> Inspection:
    """Return the parameters, MACs and predicted latency of each block.

    `architecture` is a YAML or ONNX file, a built-in name, a bundle, a run, `timm:NAME` or `torchvision:NAME`.
    `classes` defaults to the model's own number, or 4.
    """
    name, bundle = str(architecture), find_bundle(architecture)
    if classes is None and bundle:
        classes = len(read_json_model(ModelCard, bundle / CARD_FILE).classes)
    validate_arguments(classes=classes, size=size)
    from archsearch.importer.sources import load_model_source
    from archsearch.storage.bundles import is_onnx_file

    loaded, detector = (None, None) if name.startswith(_LIBRARY_PREFIXES) else load_model_source(bundle or name)
    if classes is None and detector and is_onnx_file(name):
        classes = len(detector.classes)
    given = validate_arguments(classes=classes, size=size)
    device = load_profile(profile)
    from archsearch.latency.predictor import predict_trace_cost
    from archsearch.latency.traces import trace_architecture, trace_classifier

    if loaded is None:
        input_size = given.size or _CLASSIFIER_SIZE
        traces = {name: trace_classifier(name, classes, input_size)}
        classes = traces[name].outputs[0][-1]
    else:
        input_size, classes = given.size or loaded.size, given.classes
        traces = trace_architecture(loaded.with_size(input_size), classes)
    blocks = {
        layer: BlockCost(**dict(predict_trace_cost(device, [trace])), output=trace.outputs[-1][1:])
        for layer, trace in traces.items()
    }
    total = dict(predict_trace_cost(device, traces.values()))
    return Inspection(**total, size=input_size, classes=classes, latency_basis=device.latency_basis, blocks=blocks)


def sample(
    space: str | Path,
    *,
    out: str | Path,
    count: int = 10,
    seed: int = 0,
    classes: int | None = None,
    onnx: bool = False,
    profile: str | Path | None = None,
) -> dict[str, Architecture]:
    """Write random architectures as `NNN.yaml`.

    `onnx` adds an untrained `NNN.onnx` of each, and `profile` their predicted ms in `predictions.json`.
    """
    given, search_space = validate_arguments(count=count, seed=seed, classes=classes), load_space(space)
    device, rng = load_profile(profile) if profile else None, random.Random(given.seed)
    require_empty_directory(output_directory := Path(out).expanduser())
    from archsearch.importer.spaces import import_space_networks

    search_space, _ = import_space_networks(search_space)
    architectures = {f"{index:03}": search_space.sample_architecture(rng) for index in range(given.count)}
    with create_directory_atomically(output_directory) as directory:
        for name, architecture in architectures.items():
            named = architecture.with_detector_options(network=None) if architecture.detector else architecture
            (directory / f"{name}.yaml").write_text(
                dump_yaml(named, exclude_none=bool(named.detector)), encoding="utf-8"
            )
            if onnx:
                from archsearch.export.onnx_exporter import export_untrained_onnx

                (directory / f"{name}.onnx").write_bytes(export_untrained_onnx(architecture, given.classes))
        if device:
            from archsearch.latency.predictor import LatencyPredictor

            predictor = LatencyPredictor(device, given.classes)
            latencies = {name: predictor.predict_cost(each).latency_ms for name, each in architectures.items()}
            (directory / "predictions.json").write_text(json.dumps(latencies, indent=2), encoding="utf-8")
    return architectures
