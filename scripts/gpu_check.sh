#!/usr/bin/env bash
# gpu_check.sh [STEP...]: run this checkout's CUDA code paths. By default, every step in this order:
#   tests       the tests marked `cuda`
#   profile     measure a latency profile of the GPU
#   detectors   a short training of a pretrained detector with each kind of head
#   search      a full search, with that profile if it exists
#   ray         a short search on a local Ray instance
#   throughput  training images per second
#
# It uses the interpreter and the torch build that the machine already has, as in a stock CUDA image, and installs
# neither archsearch nor another torch. Missing dependencies go into a virtual environment; with none, it works offline.
#
#   PYTHON            the interpreter that has torch (python3)
#   OUTPUT_DIRECTORY  for the profile, the runs and a log of each step (runs/gpu-check-DATE-TIME)
#   WEIGHTS           a directory of pretrained weights, instead of downloads
#   DATA              a dataset, instead of the demo scenes
#   PROFILE_TIME, SEARCH_TIME, THROUGHPUT_SECONDS  (45s, 2m, 10)
#                     these defaults are meant to keep all steps within eight minutes
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
output_directory=$(realpath -m "${OUTPUT_DIRECTORY:-$checkout/runs/gpu-check-$(date +%Y%m%d-%H%M%S)}")
profile_path=$output_directory/gpu.yaml
export PYTHONPATH=$checkout${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1 ORT_DISABLE_TELEMETRY=1

# Print the requirements of pyproject.toml that "$python" lacks, one per line. Any installed version is accepted.
list_missing_requirements() {
    "$python" - "$checkout/pyproject.toml" <<'EOF'
import sys
import tomllib
from importlib.metadata import PackageNotFoundError, version

try:
    from packaging.requirements import Requirement
except ImportError:
    from pip._vendor.packaging.requirements import Requirement

with open(sys.argv[1], "rb") as file:
    dependencies = tomllib.load(file)["project"]["dependencies"]
for requirement in map(Requirement, [*dependencies, "hypothesis", "jsonschema", "psutil", "pytest"]):
    try:
        installed_version = version(requirement.name)
    except PackageNotFoundError:
        print(requirement)
        continue
    if not requirement.specifier.contains(installed_version, prereleases=True):
        print(f"Using {requirement.name} {installed_version}; pyproject.toml requires {requirement}", file=sys.stderr)
EOF
}

install_missing_requirements() {
    local requirements torch_version environment=$checkout/.venv-gpu-check
    requirements=$(list_missing_requirements)
    [[ " $* " == *" ray "* ]] || requirements=$(grep -v '^ray\[' <<< "$requirements" || true)  # only that step needs it
    [[ -n $requirements ]] || return 0
    echo "Installing into $environment:" $requirements
    torch_version=$("$python" -c 'from importlib.metadata import version; print(version("torch"))')
    "$python" -m venv --without-pip "$environment"
    # --system-site-packages would miss the packages of a "$python" that is itself in a virtual environment.
    "$python" -c 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep="\n")' \
        > "$("$environment/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/base.pth"
    python=$environment/bin/python
    "$python" -m pip install --quiet --requirement <(echo "$requirements") "torch==$torch_version"
}

print_versions() {
    "$python" - <<'EOF'
import platform
import sys

try:
    import torch
except ImportError:
    sys.exit(f"{sys.executable} has no torch; set PYTHON to an interpreter that has a CUDA build of it")
if not torch.cuda.is_available():
    sys.exit(f"torch {torch.__version__} of {sys.executable} finds no CUDA GPU")
print(f"{torch.cuda.get_device_name()}, Python {platform.python_version()}, torch {torch.__version__}")
EOF
}

run_tests() {
    # Only the files that have such tests: collecting the others would need every development dependency.
    local test_files
    mapfile -t test_files < <(grep -rlF --include='test_*.py' pytest.mark.cuda "$checkout/tests" | sort)
    "$python" -m pytest -m cuda "${test_files[@]}"
}

run_profile() {
    "$python" -m archsearch profile --runtime torch --processor cuda --precision fp16 \
        --time "${PROFILE_TIME:-45s}" --out "$profile_path"
}

run_detectors() {
    local name data=${DATA:-$("$python" -c 'from archsearch.data.demo import *; print(get_demo_dataset())')}
    for name in picodet_s_esnet nanodet_plus_m yolox_nano; do
        "$python" -m archsearch train "$name" --data "$data" ${WEIGHTS:+--weights "$WEIGHTS"} --time 25s --size 320 \
            --out "$output_directory/$name" || return
    done
}

run_search() {
    local options=(${DATA:+--data "$DATA"} ${WEIGHTS:+--set "weights=$WEIGHTS"})
    [[ ! -f $profile_path ]] || options+=(--profile "$profile_path")
    "$python" -m archsearch run jetson_10w "${options[@]}" --time "${SEARCH_TIME:-2m}" --out "$output_directory/search"
}

run_ray() {
    "$python" -m archsearch run ulo --ray local --set steps=100 --set trials=6 --set size=128 \
        --out "$output_directory/ray" || [[ -f $output_directory/ray/summary.json ]]  # so few steps may give a failed model
}

run_throughput() {
    "$python" "$checkout/benchmarks/throughput.py" ${DATA:+--data "$DATA"} --seconds "${THROUGHPUT_SECONDS:-10}"
}

all_steps=(tests profile detectors search ray throughput)
(($#)) || set -- "${all_steps[@]}"
for step; do
    [[ " ${all_steps[*]} " == *" $step "* ]] || { echo "unknown step \"$step\"; use ${all_steps[*]}" >&2; exit 2; }
done

print_versions
install_missing_requirements "$@"
mkdir -p "$output_directory"
failed_steps=()
for step; do
    start_seconds=$SECONDS result=passed
    echo "== $step"
    "run_$step" 2>&1 | tee "$output_directory/$step.log" || { result=failed; failed_steps+=("$step"); }
    echo "== $step $result in $((SECONDS - start_seconds)) s"
done
((${#failed_steps[@]} == 0)) || { echo "failed: ${failed_steps[*]}; logs are in $output_directory" >&2; exit 1; }
