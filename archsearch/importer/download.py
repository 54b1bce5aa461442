"""Getting the file of a pretrained detector: from a directory of weights, from the cache, or from its URLs."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from archsearch.errors import WeightsUnavailableError
from archsearch.importer.catalog import DetectorEntry
from archsearch.utils import limits
from archsearch.utils.documents import read_bytes
from archsearch.utils.filesystem import get_cache_directory
from archsearch.utils.weight_files import find_weights_file

OFFLINE_VARIABLE = "ARCHSEARCH_OFFLINE"
_TIMEOUT_SECONDS = (2, 15)  # to connect, and between two parts of the response


class WeightsFetcher:
    """With a `directory` of weights, it downloads nothing. It tries a host that does not answer only once."""

    def __init__(self, directory: Path | None = None) -> None:
        self._directory, self._unreachable_hosts = directory, set[str]()

    def read_file(self, entry: DetectorEntry) -> bytes:
        if path := find_weights_file(entry.file, self._directory):
            if not entry.describes(content := read_bytes(path, limits.MAX_MODEL_BYTES)):
                raise WeightsUnavailableError(f"{path} does not have the SHA-256 {entry.sha256}")
            return content
        path = get_cache_directory() / "detectors" / entry.sha256[:16] / entry.file
        if not (path.is_file() and entry.describes(path.read_bytes())):
            self._download_file(entry, path)
        return read_bytes(path, limits.MAX_MODEL_BYTES)

    def _list_usable_urls(self, entry: DetectorEntry) -> Iterable[str]:
        is_offline = self._directory or os.environ.get(OFFLINE_VARIABLE, "0") not in ("", "0")
        return (url for url in entry.urls if not is_offline and urlsplit(url).netloc not in self._unreachable_hosts)

    def _download_file(self, entry: DetectorEntry, path: Path) -> None:
        reason = f"is not in {self._directory}" if self._directory else "is not cached and cannot be downloaded"
        for url in self._list_usable_urls(entry):
            import pooch
            import requests

            pooch.get_logger().setLevel("WARNING")
            downloader = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)
            try:
                pooch.retrieve(url, entry.sha256, path.name, path.parent, downloader=downloader)
                return
            except (requests.ConnectionError, requests.Timeout):
                self._unreachable_hosts.add(urlsplit(url).netloc)
            except OSError as error:  # an HTTP status, or a full disk
                reason = f"cannot be downloaded ({error!s:.200})"
            except ValueError:
                reason = f"at {url} does not have the SHA-256 {entry.sha256}"
        raise WeightsUnavailableError(f"{entry.file} {reason}")
