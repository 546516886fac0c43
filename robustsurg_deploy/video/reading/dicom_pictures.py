"""The frames of a DICOM file that holds pictures and not a video stream."""

import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options, pixel_array

from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.errors import InputError, TooLargeError
from robustsurg_deploy.support.pictures import to_bytes
from robustsurg_deploy.video.reading.dicom_fragments import fragments_by_frame, read_fragments
from robustsurg_deploy.video.reading.dicom_jpeg import decode_jpeg

LOSSLESS_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1)
MAX_INFLATED_GB = 2
INFLATE_STEP = 1 << 16  # bytes, which can become a thousand times as many
BYTES_BEFORE_META = 144  # the preamble, "DICM", and the element that gives the meta group's length


class DicomPictures:
    def __init__(self, path: Path, name: str, header: Any, file: BinaryIO, count: int) -> None:
        """`file` stands at the pixel data."""
        self._path = path
        self._name = name
        self._header = header
        self._syntax = header.file_meta.TransferSyntaxUID
        self._is_plain_jpeg = self._syntax in uid.JPEGTransferSyntaxes and header.BitsStored <= 8
        if not self._is_plain_jpeg:
            _require_decoder(self._syntax, header.BitsStored, name)
        if self._syntax.is_encapsulated:
            self._fragments = fragments_by_frame(file, count)

    def read(self, index: int) -> Image:
        values = self._stored_values(index)
        colours = self._header.PhotometricInterpretation
        if colours == "PALETTE COLOR":
            return self._through_palette(values)
        pixels = values if values.dtype == np.uint8 else to_bytes(values, self._header.BitsStored)
        if colours == "MONOCHROME1":
            pixels = 255 - pixels
        return np.ascontiguousarray(pixels) if pixels.ndim == 3 else np.dstack([pixels] * 3)

    def _stored_values(self, index: int) -> Array:
        if self._syntax.is_deflated:
            return pixel_array(self._header, index=index)
        if not self._syntax.is_encapsulated:
            return pixel_array(self._path, index=index)
        with self._path.open("rb") as file:
            content = read_fragments(file, self._fragments[index])
        if self._is_plain_jpeg:
            is_ybr = self._header.PhotometricInterpretation.startswith("YBR")
            return decode_jpeg(content, self._name, is_ybr, self._syntax in LOSSLESS_JPEG)
        options = as_pixel_options(self._header, number_of_frames=1)
        return get_decoder(self._syntax).as_array(encapsulate([content]), index=0, **options)[0]

    def _through_palette(self, values: Array) -> Image:
        palette = apply_color_lut(np.arange(1 << self._header.BitsStored), self._header)[:, :3]
        if palette.max() > 255:  # whatever width its entries are said to have
            palette = to_bytes(palette, 16)
        return palette.astype(np.uint8)[values]


def read_header(file: BinaryIO, path: Path, name: str, tags: list[Any]) -> Any:
    """Those tags. A deflated file cannot be read in place, so its pixels come with them."""
    meta = pydicom.filereader.read_file_meta_info(path)
    if meta.TransferSyntaxUID != uid.DeflatedExplicitVRLittleEndian:
        return pydicom.dcmread(file, stop_before_pixels=True, specific_tags=tags)
    file.seek(BYTES_BEFORE_META + meta.FileMetaInformationGroupLength)
    _check_inflated_size(file, name)
    file.seek(0)
    return pydicom.dcmread(file, specific_tags=[*tags, "PixelData"])


def _check_inflated_size(file: BinaryIO, name: str) -> None:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    size = 0
    while piece := file.read(INFLATE_STEP):
        size += len(inflater.decompress(piece))
        if size > MAX_INFLATED_GB * 1e9:
            raise TooLargeError(f"{name}: inflates past the limit of {MAX_INFLATED_GB} GB")


def _require_decoder(syntax: uid.UID, bits: int, name: str) -> None:
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise InputError(f"{name}: there is no decoder for its format, {syntax.name}") from None
    plugins = set(decoder.available_plugins)
    if syntax in uid.JPEGTransferSyntaxes:
        plugins.discard("pillow")  # it reads only 8 bits
    if syntax.is_encapsulated and not plugins:
        raise InputError(
            f"{name}: {syntax.name} of {bits} bits needs a decoder; "
            f"run pip install {_packages_for(syntax)}"
        )


def _packages_for(syntax: uid.UID) -> str:
    if syntax in uid.JPEGLSTransferSyntaxes:
        return "pyjpegls"
    if syntax in uid.JPEGTransferSyntaxes:
        return "pylibjpeg pylibjpeg-libjpeg"
    return "pylibjpeg pylibjpeg-openjpeg"
