"""The only code that uses the network. It bounds the time, the bytes and the number of wheels."""

from __future__ import annotations

import hashlib
import io
import logging
import os
import ssl
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from symsim._fs import scratch
from symsim._model.errors import SymsimError
from symsim._packages.index_settings import IndexSettings

if TYPE_CHECKING:
    from unearth import Link

MAX_WHEELS = 40
MAX_BYTES = 1000 * 10**6
PATIENCE = 20.0  # seconds that a request may take, besides its bytes at the slowest rate
_SLOWEST_RATE = 50_000  # bytes a second
_MAX_PAGE = 64 << 20
_TAIL = 1 << 17  # a wheel's list of members is at its end, and usually its METADATA too
_T = TypeVar("_T")
log = logging.getLogger("symsim")


class FetchError(Exception):
    """Something could not be had. Its message says what and why, and holds no password."""


class Downloads:
    """A client with the user's settings, and a temporary folder that ``close`` removes."""

    def __init__(self, settings: IndexSettings, indexes: list[str]) -> None:
        from unearth.auth import MultiDomainBasicAuth
        from unearth.fetchers import PyPIClient

        self.received = self.wheels = 0
        self._patience = min(settings.timeout or PATIENCE, PATIENCE)
        self._responses: list[Any] = []
        self._dead_hosts: dict[str, str] = {}
        self._folder: str | None = None
        try:
            self.client: Any = PyPIClient(
                trusted_hosts=settings.trusted_hosts,
                verify=_tls(settings),
                proxy=settings.proxy,
                timeout=2 * self._patience,
                follow_redirects=True,
                event_hooks={"response": [self._responses.append]},
            )
        except (OSError, ValueError, ImportError) as error:
            raise FetchError(f"pip's certificates or proxy cannot be used: {error}") from None
        self.client.auth = MultiDomainBasicAuth(prompting=False, index_urls=indexes)

    def attempt(self, url: str, request: Callable[[], _T], limit: int = _MAX_PAGE) -> _T:
        """Make some requests of one server. One that is down or too slow is not asked again.

        They run on a thread, as a socket's timeout is no bound on a server that sends a trickle.
        """
        host = urlsplit(url).netloc.rpartition("@")[2] or url
        if host in self._dead_hosts:
            raise FetchError(self._dead_hosts[host])
        results: list[_T] = []
        errors: list[Exception] = []

        def work() -> None:
            try:
                results.append(request())
            except Exception as error:  # whatever a server provokes costs only the suggestion
                errors.append(error)
            is_done.set()

        self._responses.clear()
        is_done, start = threading.Event(), time.monotonic()
        threading.Thread(target=work, daemon=True).start()
        size, trouble = 0, ""
        while not trouble and not is_done.wait(0.05):
            size = sum(response.num_bytes_downloaded for response in self._responses)
            if time.monotonic() - start > self._patience + size / _SLOWEST_RATE:
                trouble = f"{host} is too slow: {size:,} bytes in {time.monotonic() - start:.0f} s"
            elif size > limit:
                trouble = f"{host} sent more than the limit of {limit:,} bytes"
        remote = [response for response in self._responses if response.url.host]
        self.received += sum(response.num_bytes_downloaded for response in remote)
        if errors and isinstance(errors[0], FetchError | SymsimError):
            raise FetchError(str(errors[0]))
        if errors and not trouble and not self._responses:
            trouble = f"{host} cannot be reached: {errors[0] or type(errors[0]).__name__}"
        if trouble:
            for response in self._responses:
                response.close()
            raise FetchError(self._dead_hosts.setdefault(host, trouble))
        last = remote[-1].status_code if remote else 0
        if last >= 400 and (errors or last not in (404, 416)):
            raise FetchError(f"{host} answers {last} {remote[-1].reason_phrase}")
        if errors:
            raise FetchError(f"the answer of {host} cannot be read ({type(errors[0]).__name__})")
        return results[0]

    def read(self, link: Link) -> bytes:
        """Return a small file."""
        response = self.attempt(link.url, lambda: self.client.get(link.url).raise_for_status())
        return bytes(response.content)

    def open_in_place(self, link: Link) -> io.RawIOBase | None:
        """Return a file whose parts are fetched as they are read; None if the server cannot."""

        def fetch(span: str) -> tuple[bytes, int] | None:
            headers = {"Range": f"bytes={span}", "Accept-Encoding": "identity"}
            with self.client.stream("GET", link.url, headers=headers) as response:
                total = response.headers.get("Content-Range", "").rpartition("/")[2]
                is_part = response.status_code == 206 and total.isdecimal()
                return (response.read(), int(total)) if is_part else None

        def get(span: str) -> tuple[bytes, int] | None:
            return self.attempt(link.url, lambda: fetch(span))

        tail = get(f"-{_TAIL}")
        return _RemoteFile(get, *tail) if tail else None

    def save(self, link: Link) -> str:
        """Download a wheel, check it against the index's hash, and return its path."""
        name, room = link.filename, MAX_BYTES - self.received
        if self.wheels >= MAX_WHEELS:
            raise FetchError(f"the limit of {MAX_WHEELS} wheels is reached")
        self.wheels += 1

        def download() -> str:
            self._folder = self._folder or scratch.make_folder()
            path, digest = os.path.join(self._folder, f"{self.wheels}.whl"), hashlib.sha256()
            with self.client.stream("GET", link.url) as response, open(path, "wb") as output:
                size = int(response.raise_for_status().headers.get("Content-Length", 0))
                if size <= room:
                    log.info("fetching %s%s", name, f" ({size / 1e6:.1f} MB)" if size else "")
                for chunk in response.iter_bytes():
                    if max(size, output.tell() + len(chunk)) > room:
                        raise FetchError(f"{name} would pass the limit of {MAX_BYTES // 10**6} MB")
                    digest.update(chunk)
                    with scratch.writing():
                        output.write(chunk)
            if digest.hexdigest() not in (link.hash_option or {}).get(
                "sha256", [digest.hexdigest()]
            ):
                raise FetchError(f"{name} is corrupt: it lacks the hash that the index gives")
            return path

        return self.attempt(link.url, download, MAX_BYTES)

    def close(self) -> None:
        self.client.close()
        if self._folder:
            scratch.remove_folder(self._folder)


class _RemoteFile(io.RawIOBase):
    """A file on a server that takes range requests. The latest part is kept."""

    def __init__(
        self, get: Callable[[str], tuple[bytes, int] | None], tail: bytes, size: int
    ) -> None:
        self._get, self._size, self._position = get, size, 0
        self._start, self._part = size - len(tail), tail

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = max(0, (0, self._position, self._size)[whence] + offset)
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        start = self._position
        end = self._size if size < 0 else min(self._size, start + size)
        if start < end and not (self._start <= start and end <= self._start + len(self._part)):
            found = self._get(f"{start}-{min(self._size, max(end, start + _TAIL)) - 1}")
            self._start, self._part = start, found[0] if found else b""
        data = self._part[start - self._start : end - self._start]
        self._position += len(data)
        return data


def _tls(settings: IndexSettings) -> ssl.SSLContext:
    context, bundle = ssl.create_default_context(), settings.certificates
    if bundle:
        context.load_verify_locations(*((None, bundle) if os.path.isdir(bundle) else (bundle,)))
    if settings.client_certificate:
        context.load_cert_chain(settings.client_certificate)
    return context
