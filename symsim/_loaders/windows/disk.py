"""The names of ``_fs.disk``, for the rules that import them from here."""

from symsim._fs.disk import Disk, case_twins, is_below

__all__ = ["Disk", "case_twins", "is_below"]
