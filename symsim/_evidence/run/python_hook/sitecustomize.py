"""Starts symsim's record in a Python that has audit events. Every Python can run this file."""

import os
import sys

if hasattr(sys, "addaudithook"):
    __import__("symsim_python_hook").start()

# Make way for the environment's own sitecustomize, if it has one.
_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
_this = sys.modules.pop(__name__)
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _this
