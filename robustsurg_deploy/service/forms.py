"""The image in a multipart form, as browsers and `curl -F` send it. It never reaches the disk."""

import logging
import math

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import File, FormParser, parse_options_header

from robustsurg_deploy.support.errors import InputError

FORM = "multipart/form-data"
MAX_FIELDS = 100  # each takes time, and a body can hold half a million
ONE_FILE = "A form must hold exactly one file, as with curl -F image=@frame.jpg."

# It would log a line, with some of the client's bytes, for each faulty form.
logging.getLogger("python_multipart").addHandler(logging.NullHandler())


def image_in(body: bytes, content_type: str) -> bytes:
    """The one file of a form, whatever its field is called. Any other body is itself the image."""
    kind, options = parse_options_header(content_type)
    if kind.lower() != FORM.encode():
        return body
    if b"boundary" not in options:
        raise InputError("The form's Content-Type has no boundary; let your client set it.")
    files: list[File] = []

    def take(file: File) -> None:
        if files:
            raise InputError(ONE_FILE)
        files.append(file)

    limits = {"MAX_MEMORY_FILE_SIZE": math.inf, "MAX_FIELDS": MAX_FIELDS}
    try:
        FormParser(FORM, None, take, boundary=options[b"boundary"], config=limits).write(body)
    except FormParserError:
        cause = f"The body is not a multipart form of at most {MAX_FIELDS} fields."
        raise InputError(cause) from None
    if not files:
        raise InputError(ONE_FILE)
    files[0].file_object.seek(0)
    return files[0].file_object.read()
