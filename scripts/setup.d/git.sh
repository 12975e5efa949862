# shellcheck shell=bash
# The programs that install hooks and filters in a repository, and those that sign commits.
part node
debian git git-lfs gnupg openssh-client python3-venv
tool husky from_npm husky@9.1.7
tool lefthook from_npm lefthook@2.3.3
tool pre-commit from_pypi pre-commit==4.7.0
