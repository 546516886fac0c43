"""Files, DICOM, pictures and feeds, and their clock."""
