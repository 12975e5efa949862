# shellcheck shell=bash
# Poetry, which only slow tests and the survey of daily flows run.
debian python3-venv
tool poetry from_pypi poetry==2.5.3
