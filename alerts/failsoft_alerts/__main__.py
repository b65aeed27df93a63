"""`python -m failsoft_alerts`, in a checkout, writes the generated files and the tables again."""

import shutil
import sys

from failsoft_alerts.bundle import Unproven
from failsoft_alerts.committed import committed_files, refresh_manual
from failsoft_alerts.files import GENERATED_DIR, write_files

if __name__ == "__main__":
    try:
        files = committed_files()
    except Unproven as error:
        sys.exit(str(error))
    manual = GENERATED_DIR.parents[2] / "docs" / "alerts.md"
    manual.write_text(refresh_manual(manual.read_text(encoding="utf-8")), encoding="utf-8")
    shutil.rmtree(GENERATED_DIR)
    write_files(GENERATED_DIR, files)
