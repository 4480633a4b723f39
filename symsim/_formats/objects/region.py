"""The bounded reader, under the name by which the link simulation imports it."""

from symsim._formats.bounded import Region as Region
