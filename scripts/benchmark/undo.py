"""What keeping undo adds to a whole run, its end included."""

import os
import shutil
from pathlib import Path

from compare import WORK, compare
from contenders import fusejail, run
from daily import application

BOTH = {"with --no-undo": fusejail("--no-undo"), "fusejail": fusejail()}
JHIPSTER = "--defaults --base-name demo --skip-install --no-insight --skip-checks --force"


def undo(rounds: int) -> None:
    def copy_lock_file(folder: Path) -> None:
        for file in application().glob("package*.json"):
            shutil.copy(file, folder)

    def create_files(folder: Path) -> None:
        run(folder, [*WORK, "create"])
        os.sync()

    compare(BOTH, {"Undo kept for `npm ci`": ["npm", "ci", "--offline"]}, rounds, copy_lock_file)
    deleting = {"Undo kept for deleting 5,000 files": ["rm", "-r", "files"]}
    compare(BOTH, deleting, rounds * 2, create_files)


def jhipster(rounds: int) -> None:
    """It needs `scripts/setup jhipster`."""
    program = Path(os.environ["FUSEJAIL_TOOLS"]) / "jhipster/bin/jhipster"
    compare(BOTH, {"Undo kept for JHipster": [str(program), *JHIPSTER.split()]}, rounds)
