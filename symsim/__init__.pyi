# The public names. __init__.py reads this list, and imports each name on first use.

from ._api.check import check as check
from ._api.config import rules as rules
from ._api.diagnose import diagnose as diagnose
from ._api.diff import diff as diff
from ._api.evidence import Scan as Scan
from ._api.evidence import attach as attach
from ._api.evidence import run as run
from ._api.exports import ExportListing as ExportListing
from ._api.exports import check_exports as check_exports
from ._api.exports import list_exports as list_exports
from ._api.extension import load_ipython_extension as load_ipython_extension
from ._api.find import Definitions as Definitions
from ._api.find import find_symbol as find_symbol
from ._api.link import Link as Link
from ._api.link import link as link
from ._api.load import load as load
from ._api.load import read as read
from ._api.needs import needs as needs
from ._api.picture import Picture as Picture
from ._api.process import Process as Process
from ._api.python import load_python as load_python
from ._demangle import demangle as demangle
from ._fs.system import System as System
from ._link.definitions import Definition as Definition
from ._link.trail import Pull as Pull
from ._link.trail import Trail as Trail
from ._model.binary import Binary as Binary
from ._model.difference import Difference as Difference
from ._model.errors import SymsimError as SymsimError
from ._model.explanation import Candidate as Candidate
from ._model.explanation import Explanation as Explanation
from ._model.findings import Finding as Finding
from ._model.findings import Fix as Fix
from ._model.findings import Report as Report
from ._model.findings import Skipped as Skipped
from ._model.linkmap import Attempt as Attempt
from ._model.linkmap import Binding as Binding
from ._model.linkmap import Dependency as Dependency
from ._model.linkmap import Module as Module
from ._model.needs import Need as Need
from ._model.needs import Needs as Needs
from ._model.symbols import Symbol as Symbol
from ._model.symbols import SymbolTable as SymbolTable
from ._rules.rule import Rule as Rule

__version__: str
