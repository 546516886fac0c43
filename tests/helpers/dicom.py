"""Make DICOM files that name a patient."""

import struct

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

PATIENT = "Zzyzx^Test"


def write_dicom(path, syntax, content, frames, size=(96, 128), fragments=1, has_table=True, **tags):
    """`content` is the pixels' bytes, or a list of the encoded pieces."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.VideoEndoscopicImageStorage, "1.2.3"
    settings = {"PatientName": PATIENT, "NumberOfFrames": frames, "FrameTime": 40}
    settings |= {"SamplesPerPixel": 3, "PhotometricInterpretation": "YBR_FULL_422"}
    settings |= {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PixelRepresentation": 0}
    settings |= {"Rows": size[0], "Columns": size[1], "PlanarConfiguration": 0}
    dataset.update(settings | tags)
    is_encoded = isinstance(content, list)
    dataset.PixelData = encapsulate(content, fragments, has_table) if is_encoded else content
    dataset.save_as(path, enforce_file_format=True)
    return path


def lossless_jpeg(pixels, ids=b"RGB"):
    """Process 14 with predictor 1. A difference is its length in four bits, and then its bits."""
    values = pixels.astype(int)
    guesses = np.roll(values, 1, axis=1)
    guesses[1:, 0] = values[:-1, 0]
    guesses[0, 0] = 128
    bits = "".join(map(_difference_bits, (values - guesses).ravel().tolist()))
    bits += "1" * (-len(bits) % 8)
    scan = int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    segments = {
        0xC3: struct.pack(">BHHB", 8, *pixels.shape) + b"%c\x11\0%c\x11\0%c\x11\0" % tuple(ids),
        0xC4: bytes([0, 0, 0, 0, 9, *[0] * 12, *range(9)]),
        0xDA: b"\3%c\0%c\0%c\0\1\0\0" % tuple(ids),
    }
    header = b"".join(
        struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments.items()
    )
    return b"\xff\xd8" + header + scan + b"\xff\xd9"


def _difference_bits(difference):
    length = abs(difference).bit_length()
    value = difference if difference > 0 else difference + (1 << length) - 1
    return f"{length:04b}" + (f"{value:0{length}b}" if length else "")
