"""Causes and fixes. A hint adds to a finding, and never creates one."""
