"""What failsoft is measured against. The peers pin other versions, so they get their own Python."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def install():
    """Returns the directory of their programs."""
    home, requirements = Path(sys.prefix, "peers"), HERE / "requirements.txt"
    installed = home / "installed"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", "-r", requirements], check=True)
        installed.write_text(requirements.read_text())
    return home / "bin"
