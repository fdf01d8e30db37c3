"""A MkDocs hook that lays the site out as the repository is, so that one link works in both."""

import subprocess
from pathlib import Path

from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).parents[2]


def on_files(files, config):
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    paths = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    options = {"use_directory_urls": False, "inclusion": InclusionLevel.INCLUDED}
    ours = [File(p, str(ROOT), config.site_dir, **options) for p in paths if (ROOT / p).is_file()]
    return Files([*ours, *(file for file in files if file.src_dir != config.docs_dir)])
