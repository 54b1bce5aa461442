"""Pretrained weights from a fake Hugging Face hub on loopback."""

import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest
import safetensors.torch
import timm
import torch
from huggingface_hub import constants, file_download
from huggingface_hub.utils import httpx

from archsearch.errors import WeightsUnavailableError
from archsearch.models import pretrained
from archsearch.models.pretrained import load_imagenet_model


@pytest.fixture(scope="module")
def expected_weights():
    return timm.create_model("mobilenetv2_100").state_dict()


@pytest.fixture
def hub(tmp_path, monkeypatch, expected_weights):
    state = SimpleNamespace(files={"model.safetensors": safetensors.torch.save(expected_weights)}, requested_files=[])

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            state.requested_files.append(filename := PurePosixPath(self.path).name)
            content = state.files.get(filename, b"")
            self.send_response(200 if content else 404)
            if not content:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content)

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        endpoint = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_OFFLINE": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setenv("ARCHSEARCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield state
        server.shutdown()


def test_downloaded_weights_are_loaded_and_remain_available_offline(hub, expected_weights, monkeypatch):
    torch.testing.assert_close(load_imagenet_model("mobilenet_v2").state_dict(), expected_weights)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    torch.testing.assert_close(load_imagenet_model("mobilenet_v2").state_dict(), expected_weights)


def test_cached_weights_are_loaded_without_a_request(hub, expected_weights):
    load_imagenet_model("mobilenet_v2")
    hub.files, hub.requested_files = {}, []
    torch.testing.assert_close(load_imagenet_model("mobilenet_v2").state_dict(), expected_weights)
    assert hub.requested_files == []


def test_a_repository_with_only_a_pickle_is_rejected_without_downloading_it(hub, expected_weights):
    torch.save(expected_weights, buffer := io.BytesIO())
    hub.files = {"pytorch_model.bin": buffer.getvalue()}
    with pytest.raises(WeightsUnavailableError, match=r"has no model\.safetensors"):
        load_imagenet_model("mobilenet_v2")
    assert "pytorch_model.bin" not in hub.requested_files


@pytest.mark.parametrize("content", [b"not safetensors", safetensors.torch.save({})], ids=["corrupt", "empty"])
def test_an_invalid_safetensors_file_is_rejected_without_another_download(hub, content):
    hub.files = {"model.safetensors": content}
    with pytest.raises(WeightsUnavailableError, match=r"is not the model\.safetensors"):
        load_imagenet_model("mobilenet_v2")
    assert hub.requested_files.count("model.safetensors") == 2  # one HEAD and one GET


@pytest.mark.parametrize("error_type", [httpx.ReadTimeout, httpx.RemoteProtocolError, httpx.ProxyError])
def test_an_http_client_error_is_reported_as_unavailable_weights(hub, monkeypatch, error_type):
    def fail_download(*arguments, **options):
        raise error_type("connection lost")

    monkeypatch.setattr(file_download, "http_get", fail_download)
    with pytest.raises(WeightsUnavailableError, match="is not cached and cannot be downloaded"):
        load_imagenet_model("mobilenet_v2")


def test_weights_are_downloaded_without_a_writable_home_directory(hub, expected_weights, tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "home/hub"))
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "home/token"))
    torch.testing.assert_close(load_imagenet_model("mobilenet_v2").state_dict(), expected_weights)
    assert list((tmp_path / "cache/huggingface").rglob("model.safetensors"))


def test_weights_in_a_read_only_hub_cache_are_used(hub, expected_weights, monkeypatch):
    def raise_permission_error(directory):
        raise PermissionError(directory)

    load_imagenet_model("mobilenet_v2")
    hub.requested_files.clear()
    monkeypatch.setattr(pretrained, "ensure_writable_directory", raise_permission_error)
    torch.testing.assert_close(load_imagenet_model("mobilenet_v2").state_dict(), expected_weights)
    assert hub.requested_files == []


def test_a_timeout_that_means_no_limit_does_not_prevent_the_download(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    load_imagenet_model("mobilenet_v2")
    assert "model.safetensors" in hub.requested_files
