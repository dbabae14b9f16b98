"""Device selection, including an assigned GPU that torch can't use."""

import subprocess
import sys

import pytest

from scorer.encoder import devices
from scorer.errors import DeviceError

MISSING_GPU = "99"


@pytest.fixture(autouse=True)
def clear_device_cache():
    devices.select_device.cache_clear()
    yield
    devices.select_device.cache_clear()


@pytest.mark.parametrize("value", ["", "-1"])
def test_select_device_hidden_gpus_returns_cpu(monkeypatch, value):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", value)
    assert devices.select_device() == "cpu"


def test_select_device_unusable_gpu_raises_only_when_assigned(monkeypatch, caplog):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices, "_has_nvidia_driver", lambda: True)
    monkeypatch.setattr(devices, "_find_cuda_error", lambda: "The driver is too old.")
    assert devices.select_device() == "cpu"
    assert "The driver is too old." in caplog.text

    devices.select_device.cache_clear()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    with pytest.raises(DeviceError, match="The driver is too old"):
        devices.select_device()


@pytest.mark.slow
def test_worker_unusable_gpu_exits_with_error(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", MISSING_GPU)
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE")
    command = [sys.executable, "-m", "worker", "scoring"]
    worker = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert worker.returncode == 1
    assert "The scoring worker can't start: CUDA_VISIBLE_DEVICES is '99'" in worker.stderr
