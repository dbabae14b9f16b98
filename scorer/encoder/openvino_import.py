"""Import OpenVINO with its telemetry module blocked, so that it sends no usage data to Intel."""

import sys

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402
import openvino.opset13  # noqa: E402

__all__ = ["openvino"]
