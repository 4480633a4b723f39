"""From a subject to its report: the one driver, and each kind of subject that it takes."""
