"""Heavy libraries are imported inside fixtures and tests, so that these files are collected without them."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tests.imaging.samples import chest_pixels, radiograph, sample_path, save


@pytest.fixture(scope="module")
def publisher(tmp_path_factory):
    """A loopback server that gives its `replies` in turn, as (status, body, headers), and an empty cache."""
    state = SimpleNamespace(replies=[], cache=tmp_path_factory.mktemp("cache"))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, headers = state.replies.pop(0)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr("radrelay.models.exports.downloads.user_cache_path", lambda _: state.cache)
        state.url = f"http://127.0.0.1:{server.server_port}/v1/weights.pt"
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield state
        server.shutdown()


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A real chest radiograph, in files of several kinds and shapes."""
    folder = tmp_path_factory.mktemp("samples")
    grey = (chest_pixels() >> 7).astype(np.uint8)
    pictures = {
        "wide": grey[60:401],
        "tall": grey[:, 50:383],
        "small": grey[::3, ::3],
        "colour": np.dstack([grey, grey[::-1], 255 - grey[:, ::-1]]),
    }
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / f"{name}.png")
    twelve_bits = radiograph(chest_pixels() >> 3, bits=12, RescaleSlope=2, RescaleIntercept=-100)
    dicom = {"MONOCHROME1": sample_path("RG1_UNCR.dcm"), "12 bits": save(twelve_bits, folder / "rescaled.dcm")}
    return {name: folder / f"{name}.png" for name in pictures} | dicom
