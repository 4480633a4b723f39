"""The jobs of ``check`` for environments, extension modules, wheels and tracebacks."""
