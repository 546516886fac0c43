"""Make DICOM files that name a patient."""

from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

PATIENT = "Zzyzx^Test"


def write_dicom(path, syntax, content, frames, size=(96, 128), fragments=1, **tags):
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
    dataset.PixelData = encapsulate(content, fragments) if is_encoded else content
    dataset.save_as(path, enforce_file_format=True)
    return path
