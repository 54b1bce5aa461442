"""Getting a pretrained detector's file, from a server on 127.0.0.1 that the tests start."""

import hashlib
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from archsearch.errors import InputError, WeightsUnavailableError
from archsearch.importer.catalog import DetectorEntry
from archsearch.importer.download import WeightsFetcher
from archsearch.importer.sources import load_model_source
from archsearch.importer.spaces import import_space_networks
from archsearch.models.pretrained import load_imagenet_model
from archsearch.space.search_space import load_space

from onnx_detectors import write_detector

CONTENT = b"the weights"


def create_entry(*urls, content=CONTENT):
    digest = hashlib.sha256(content).hexdigest()
    return DetectorEntry(file="a.onnx", urls=urls, sha256=digest, normalization={}, license="MIT")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It serves `directory`, and records the requested paths."""
    monkeypatch.setenv("ARCHSEARCH_OFFLINE", "0")
    monkeypatch.setenv("ARCHSEARCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (directory := tmp_path / "served").mkdir()
    (directory / "a.onnx").write_bytes(CONTENT)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *arguments):
            self.server.paths.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=directory)) as server:
        server.directory, server.paths, server.url = directory, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_with_a_progress_bar_from_the_first_url_that_has_it(server, capfd):
    (server.directory / "other.onnx").write_bytes(b"other weights")
    entry = create_entry(*(f"{server.url}/{name}.onnx" for name in ("missing", "other", "a")))
    assert [WeightsFetcher().read_file(entry) for _ in range(2)] == [CONTENT, CONTENT]
    assert server.paths == ["/missing.onnx", "/other.onnx", "/a.onnx"]
    assert "100%" in capfd.readouterr().err


def test_a_download_with_another_digest_is_refused_and_not_cached(server, tmp_path):
    with pytest.raises(WeightsUnavailableError, match="does not have the SHA-256"):
        WeightsFetcher().read_file(create_entry(f"{server.url}/a.onnx", content=b"other weights"))
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))


def test_a_corrupt_cached_file_is_downloaded_again(server, tmp_path):
    WeightsFetcher().read_file(entry := create_entry(f"{server.url}/a.onnx"))
    next((tmp_path / "cache").rglob("a.onnx")).write_bytes(CONTENT[:3])
    assert WeightsFetcher().read_file(entry) == CONTENT


def test_the_weights_variable_prevents_the_download_and_its_file_is_checked(server, monkeypatch):
    monkeypatch.setenv("ARCHSEARCH_WEIGHTS", str(server.directory))
    assert WeightsFetcher().read_file(create_entry(f"{server.url}/a.onnx")) == CONTENT
    with pytest.raises(WeightsUnavailableError, match=r"served/a\.onnx does not have the SHA-256"):
        WeightsFetcher().read_file(create_entry(f"{server.url}/a.onnx", content=b"other weights"))
    assert not server.paths


def test_a_host_that_does_not_answer_is_tried_once(server, monkeypatch):
    monkeypatch.setattr("archsearch.importer.download._TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        fetcher, entry = WeightsFetcher(), create_entry(f"http://127.0.0.1:{silent.getsockname()[1]}/a.onnx")
        for _ in range(3):
            with pytest.raises(WeightsUnavailableError, match="is not cached and cannot be downloaded"):
                fetcher.read_file(entry)
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_a_weights_variable_that_is_no_directory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("ARCHSEARCH_WEIGHTS", str(tmp_path / "typo"))
    with pytest.raises(InputError, match=r"ARCHSEARCH_WEIGHTS: .*typo is not a directory"):
        load_model_source("yolox_nano")


def test_imagenet_weights_are_found_through_the_variable_too(tmp_path, monkeypatch, write_imagenet_weights):
    directory = write_imagenet_weights(tmp_path / "weights")
    monkeypatch.setenv("ARCHSEARCH_WEIGHTS", str(directory))
    models = load_imagenet_model("mobilenet_v4"), load_imagenet_model("mobilenet_v4", directory)
    assert models[0].conv_stem.weight.equal(models[1].conv_stem.weight)


def test_a_few_lines_of_yaml_add_a_detector(server, tmp_path):
    write_detector(server.directory / "a.onnx")
    entry = create_entry(f"{server.url}/a.onnx", content=(server.directory / "a.onnx").read_bytes())
    document = entry.model_dump(mode="json") | {"normalization": {"channels": "bgr", "mean": [51, 102, 153]}}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(document))
    architecture = load_model_source(tmp_path / "mine.yaml").architecture
    assert (architecture.family, architecture.network.license) == ("onnx:mine", "MIT")
    assert architecture.network.mean == (0.6, 0.4, 0.2)


def test_offline_a_space_keeps_its_backbones_and_one_line_says_what_it_lacks():
    space, [note] = import_space_networks(load_space("underwater"))
    assert space.families == ("mobilenet_v4", "mobilenet_v2", "ghost")
    assert all(text in note for text in ("picodet_s_esnet", "yolox_tiny", "mAP", "ARCHSEARCH_WEIGHTS"))
    assert "\n" not in note


def test_a_space_of_unavailable_detectors_is_refused(tmp_path):
    (tmp_path / "space.yaml").write_text("size: 128\nbackbone: {family: {one_of: [yolox_nano, picodet_s]}}")
    with pytest.raises(WeightsUnavailableError, match=r"yolox_nano\.onnx is not cached"):
        import_space_networks(load_space(tmp_path / "space.yaml"))
