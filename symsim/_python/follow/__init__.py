"""Follows what an import would do, by reading Python source. None of it is ever executed.

This is an abstract interpreter. It knows strings, paths, containers and the parts of the standard
library that packages use to find and load their libraries; every other value is ``UNKNOWN``. When
a test is unknown it walks both branches, and what loads there is only a guess.

Most statements are not followed at all. ``relevance`` picks those that plainly matter. For the
others, ``reach`` works out what they could load or change, and ``skipping`` accounts for that.

It is built in layers, each a subclass of the one before: ``state``, ``attributes``, ``skipping``,
``expressions``, ``calls``, ``statements``, ``exceptions``, ``skim`` and ``importer``.
"""
