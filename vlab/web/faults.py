"""A fault of vlab's own is shown like any mistake, since it must not end a visit or a worker."""

import traceback

from vlab.errors import VlabError


def explained(error: Exception) -> VlabError:
    if isinstance(error, VlabError):
        return error
    traceback.print_exception(error)
    return VlabError(f"vlab itself failed ({type(error).__name__}). Its terminal has the details.")
