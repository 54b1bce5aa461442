"""Running a model's files in onnxruntime, OpenVINO or NCNN.

This module is also copied to boards and into each bundle's detect.py, so it needs only Python 3.6 and numpy.
"""

import os
from typing import Any, Callable, List, Optional

import numpy as np

INPUT_NAME, OUTPUT_NAME = "images", "output0"
# Maps (1, 3, H, W) float32 RGB in [0, 1] to (1, 4 + classes, N).
Engine = Callable[[np.ndarray], np.ndarray]


def get_cpu_count() -> int:
    """Return the number of logical cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def create_onnxruntime_session(
    content: bytes, threads: Optional[int] = None, providers: Optional[List[Any]] = None
) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime loads
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # 0 pins one thread to each physical core of the machine, whatever the process's CPU affinity.
    options.intra_op_num_threads = threads or (0 if get_cpu_count() == os.cpu_count() else get_cpu_count())
    # Spin-waiting threads would otherwise compete with image decoding and NMS for the cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(content, options, providers=providers or ["CPUExecutionProvider"])


def create_onnxruntime_engine(contents: List[bytes], precision: str, threads: Optional[int]) -> Engine:
    return wrap_onnxruntime_session(create_onnxruntime_session(contents[0], threads))


def wrap_onnxruntime_session(session: Any) -> Engine:
    return lambda images: session.run([OUTPUT_NAME], {INPUT_NAME: images})[0]


def create_openvino_engine(contents: List[bytes], precision: str, threads: Optional[int]) -> Engine:
    os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")  # `import openvino` sends an event
    import openvino

    core = openvino.Core()
    # Without a hint, it computes in bf16 on some CPUs and in fp16 on Arm. An f16 hint can also select bf16.
    uses_fp16 = precision == "fp16" and "FP16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    config = {
        "INFERENCE_PRECISION_HINT": "f16" if uses_fp16 else "f32",
        "INFERENCE_NUM_THREADS": str(threads or 0),
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": "NO",  # pinned threads cannot avoid the cores that decode images
    }
    request = core.compile_model(core.read_model(*contents), "CPU", config).create_infer_request()
    return lambda images: request.infer([images], share_inputs=True)[0]


def create_ncnn_engine(contents: List[bytes], precision: str, threads: Optional[int]) -> Engine:
    from unittest.mock import patch

    # By default OpenMP's threads spin at each layer's barrier, for whole time slices if one of them has no core.
    with patch.dict(os.environ, OMP_WAIT_POLICY=os.environ.get("OMP_WAIT_POLICY", "PASSIVE")):  # read when it loads
        import ncnn

    network = ncnn.Net()
    options = network.opt
    options.use_vulkan_compute = options.use_bf16_storage = False
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = precision == "fp16"
    options.num_threads = threads or min(options.num_threads, get_cpu_count())
    if network.load_param_mem(contents[0].decode()):
        raise ValueError("NCNN cannot parse the .param file")
    network.load_model_mem(contents[1])

    # NCNN reads some weights from `contents` in place, so the default argument holds a reference.
    def run_engine(images: np.ndarray, keep_alive: Any = contents) -> np.ndarray:
        pixels = np.ascontiguousarray(images[0])
        with network.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(pixels).clone())
            status, output = extractor.extract("out0")
            if status:
                raise ValueError(f"NCNN failed with status {status}")
            return np.array(output)[None]

    return run_engine


ENGINE_FACTORIES = {
    "onnxruntime": create_onnxruntime_engine,
    "openvino": create_openvino_engine,
    "ncnn": create_ncnn_engine,
}


def create_engine(runtime: str, contents: List[bytes], precision: str, threads: Optional[int]) -> Engine:
    """`contents` are those of the model file and of its weights file, if it has one. Runs on the CPU."""
    return ENGINE_FACTORIES[runtime](contents, precision, threads)
