#!/usr/bin/env bash
# check_wheel.sh PYTHON: install archsearch from a wheel of the working tree and from a git URL of its HEAD, and run a
# short search with each installation outside the checkout.
set -euo pipefail
python=$1
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT

# check_installation NAME REQUIREMENT
check_installation() (
  echo "Checking the installation from $2"
  bash scripts/create_overlay_venv.sh "$python" "$work_directory/$1/env"
  cd "$work_directory/$1"
  unset PYTHONPATH
  export ARCHSEARCH_CACHE="$work_directory/cache"
  env/bin/python -m pip install --quiet --no-deps --ignore-installed "$2"
  env/bin/python -c 'import archsearch, sys; assert archsearch.__file__.startswith(sys.prefix), archsearch.__file__'
  expected_version=$(env/bin/python -c 'from importlib.metadata import version; print(version("archsearch"))')
  env/bin/archsearch --version | grep -F "$expected_version"
  env/bin/archsearch init
  env/bin/archsearch run jetson_10w --time 20s --set size=128 || (($? == 1))  # so short a run may give a failed model
  test -s runs/jetson_10w-demo/models/best/model.onnx
  test -s runs/jetson_10w-demo/report.html
)

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$work_directory" .
check_installation wheel "$work_directory"/archsearch-*.whl
check_installation git "git+$("$python" -c 'from pathlib import Path; print(Path.cwd().as_uri())')"
