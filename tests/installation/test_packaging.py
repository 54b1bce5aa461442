"""Python versions, dependency bounds, package sizes and the Makefile's environment."""

import os
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

import archsearch

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
SPECIFIERS = {requirement.name: requirement.specifier for requirement in map(Requirement, PROJECT["dependencies"])}
# `-m venv --clear DIRECTORY` copies the stub, and `-m pip` appends to a log.
PYTHON_STUB = """#!/bin/sh
case "$1 $2" in
  "-m venv") rm -rf "$4"; mkdir -p "$4/bin"; cp "$0" "$4/bin/python"; touch "$4/pyvenv.cfg" ;;
  "-m pip") echo {version} >> pip.log ;;
  *) echo {version} ;;
esac
"""


def test_only_the_pinned_python_version_is_admitted():
    admitted_versions = SpecifierSet(PROJECT["requires-python"]).filter(["3.13.9", "3.14.8", "3.15.0"])
    assert list(admitted_versions) == ["3.14.8"]
    assert (ROOT / ".python-version").read_text().strip() == "3.14"


@pytest.mark.parametrize("name", sorted(set(SPECIFIERS) - {"torch", "torchvision"}))
def test_the_installed_version_of_each_dependency_is_within_its_bounds(name):
    assert version(name) in SPECIFIERS[name]
    assert Version("0") not in SPECIFIERS[name]


def test_the_bounds_admit_torch_2_11_and_exclude_sqlalchemy_2_0():
    assert "2.11.0" in SPECIFIERS["torch"] and "0.26.0" in SPECIFIERS["torchvision"]
    assert "2.0.99" not in SPECIFIERS["SQLAlchemy"]


def test_the_version_is_available_without_an_installation(tmp_path):
    command = [sys.executable, "-S", "-c", "import archsearch; print(archsearch.__version__)"]  # -S: no site-packages
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}, text=True)
    assert Version(output) == Version(archsearch.__version__)


def test_the_source_needs_nothing_newer_than_python_3_12():
    paths = [path for name in ("archsearch", "tests") for path in (ROOT / name).rglob("*.py")]
    paths += (ROOT / "benchmarks").glob("*.py")
    commands = [
        ["vermin", "--target=3.12-", "--eval-annotations", "--violations", "--no-tips", "--processes=1"],
        # Newer syntax, and annotations that are valid only with deferred evaluation.
        ["ruff", "check", "--no-cache", "--target-version=py312", "--select=F821,TC004"],
    ]
    for program, *options in commands:
        result = subprocess.run([Path(sys.executable).with_name(program), *options, *paths], capture_output=True)
        assert result.returncode == 0, result.stdout.decode()


def test_no_package_has_more_than_16_modules():
    module_counts = Counter(path.parent.relative_to(ROOT) for path in (ROOT / "archsearch").rglob("*.py"))
    assert module_counts and {package: count for package, count in module_counts.items() if count > 16} == {}


def write_executable(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    path.chmod(0o755)


@pytest.fixture
def run_make(tmp_path):
    """Run the Makefile's installation in `tmp_path`, where `python3` is 3.15 and `python3.14` is a failing shim."""
    (tmp_path / "scripts").mkdir()
    for name in ("Makefile", "pyproject.toml", ".python-version", "scripts/create_venv.sh"):
        shutil.copy(ROOT / name, tmp_path / name)
    write_executable(tmp_path / "shims/python3", PYTHON_STUB.format(version="3.15"))
    write_executable(tmp_path / "shims/python3.14", "#!/bin/sh\nexit 127\n")
    for program in ("bash", "cat", "cp", "date", "dirname", "ls", "make", "mkdir", "rm", "touch", "tr"):
        (tmp_path / "shims" / program).symlink_to(shutil.which(program))

    def install_venv(venv_directory=".venv"):
        command = ["make", f"{venv_directory}/.installed", f"VENV={venv_directory}"]
        environment = {"PATH": f"{tmp_path}/shims:{tmp_path}/bin"}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return install_venv


def create_installed_venv(directory, python_version):
    write_executable(directory / "bin/python", PYTHON_STUB.format(version=python_version))
    (directory / "pyvenv.cfg").touch()
    (directory / ".installed").touch()


@pytest.mark.parametrize("existing_version", [None, "3.11", "3.15"])
def test_make_installs_once_with_python_3_14_whatever_python3_is(run_make, tmp_path, existing_version):
    write_executable(tmp_path / "bin/python3.14", PYTHON_STUB.format(version="3.14"))
    if existing_version:
        create_installed_venv(tmp_path / ".venv", existing_version)
    assert [run_make().returncode, run_make().returncode] == [0, 0]
    assert (tmp_path / "pip.log").read_text() == "3.14\n"


def test_make_never_deletes_an_environment_that_the_user_named(run_make, tmp_path):
    write_executable(tmp_path / "bin/python3.14", PYTHON_STUB.format(version="3.14"))
    create_installed_venv(tmp_path / "shared", "3.15")
    assert "shared is not a Python 3.14 environment" in run_make("shared").stderr
    assert "3.15" in (tmp_path / "shared/bin/python").read_text()


def test_make_explains_how_to_install_a_missing_python(run_make):
    result = run_make()
    assert result.returncode != 0 and "uv python install 3.14" in result.stderr.splitlines()[0]


def test_make_installs_a_missing_python_with_uv(run_make, tmp_path):
    write_executable(tmp_path / "download", PYTHON_STUB.format(version="3.14"))
    write_executable(tmp_path / "bin/uv", '#!/bin/sh\n[ "$2" = install ] && cp download managed || echo ./managed\n')
    assert run_make().returncode == 0
    assert (tmp_path / "pip.log").read_text() == "3.14\n"


def test_ray_is_limited_to_the_minor_version_whose_private_names_are_patched():
    [requirement] = [Requirement(text) for text in PROJECT["dependencies"] if text.startswith("ray")]
    major, minor = map(int, version("ray").split(".")[:2])
    assert version("ray") in requirement.specifier and f"{major}.{minor + 1}.0" not in requirement.specifier
