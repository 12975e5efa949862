# shellcheck shell=bash
# The real generators that the tests run.
part node
debian python3-venv
tool create-vite from_npm create-vite@9.4.1
tool vite from_npm vite@8.4.3
tool yo from_npm yo@7.0.1 generator-code@1.12.0
tool create-next-app from_npm create-next-app@16.4.3
tool plop from_npm plop@4.0.5
tool cookiecutter from_pypi cookiecutter==2.7.1
tool copier from_pypi copier==9.19.1
# The last release in which a template can read and write outside its destination.
tool copier-9.9.0 from_pypi copier==9.9.0
tool uv from_pypi uv
