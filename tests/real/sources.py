"""Fetches Debian's source packages, with a list of sources that is private to the cache."""

from tests.real.installs import cached
from tests.support.tools import need, run


def debian_source(package):
    """Return the unpacked sources of a package, from the release that this machine runs."""

    def build(folder):
        (folder / "lists" / "partial").mkdir(parents=True)
        apt, query = need("apt-get"), ("--format", "$(REPO_URI) $(RELEASE)", "Label: Debian")
        release = run(apt, "indextargets", *query).stdout.splitlines()[0]
        (folder / "sources.list").write_text(f"deb-src {release} main\n")
        settings = {
            "Etc::sourcelist": folder / "sources.list",
            "Etc::sourceparts": "-",
            "State::lists": folder / "lists",
            "Cache": folder / "lists",
        }
        options = [f"-oDir::{name}={value}" for name, value in settings.items()]
        run(apt, *options, "update")
        run(apt, *options, "source", package, cwd=folder)

    return next(cached("source", [package], build).glob("*/debian")).parent
