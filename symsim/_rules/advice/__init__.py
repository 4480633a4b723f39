"""Advice that several rules share. Advice adds to a fault, and never creates one."""
