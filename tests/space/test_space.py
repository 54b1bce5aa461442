import random

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from archsearch import InputError
from archsearch.space.schema import build_space_schema
from archsearch.space.search_space import load_architecture, load_builtin_architecture, load_space
from archsearch.utils.builtin_files import list_builtin_files
from archsearch.utils.documents import dump_yaml, parse_yaml

SPACE = load_space("underwater").with_networks({})
PLAIN_YAML = list_builtin_files("search_spaces")["plain"].read_text()


def write_edited_space(directory, old, new):
    assert old in PLAIN_YAML
    (directory / "my.yaml").write_text(PLAIN_YAML.replace(old, new))
    return directory / "my.yaml"


@given(seed=st.integers())
def test_a_sampled_architecture_round_trips_through_yaml(tmp_path_factory, seed):
    architecture, path = (
        SPACE.sample_architecture(random.Random(seed)),
        tmp_path_factory.mktemp("architecture") / "a.yaml",
    )
    path.write_text(dump_yaml(architecture))
    assert load_architecture(path) == architecture
    assert SPACE.contains(architecture)


@given(seed=st.integers())
def test_samples_of_a_constrained_space_satisfy_the_constraints(seed):
    architecture = SPACE.constrain({"backbone.family": "ghost", "neck.fusion": "affm"}).sample_architecture(
        random.Random(seed)
    )
    assert (architecture.family, set(architecture.fusions)) == ("ghost", {"affm"})


def test_the_combination_count_is_the_product_of_the_option_counts(tmp_path):
    neck = "neck: {width: {from: 16, to: 32, step: 8}, depth: {one_of: [1, 2]},"
    assert load_space(write_edited_space(tmp_path, "neck: {width: 64, depth: 1,", neck)).combination_count == 3 * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("neck: {width: 64", "neck: {width: {one_of: [64, 60]}", "neck.width: 60 is not a multiple of 8; use 56 or 64"),
        ("neck: {width: 64", "neck: {widht: 64", 'neck: unknown key "widht"; did you mean "width"'),
        ("neck: {width: 64", "neck: {width: 80000", "neck.width: .* 2048"),
        ("size: 480", "size: {one_of: []}", "size: write a choice as"),
        ("size: 480", "size: 480\nsize: 320", 'line 4: not valid YAML: "size" is given twice'),
        ("[8, 16, 32]", "[8, 32]", "head.levels: .* consecutive strides"),
        ("format: 1", "format: 2", "format"),
        ("apm: false", "apm: !!python/object/apply:os.getcwd []", "line 4: not valid YAML"),
        ("apm: false", "apm: false\n" + "#" * 1_000_000, "larger than the limit of 1 MB"),
    ],
    ids=range(9),
)
def test_a_validation_error_names_the_file_and_the_key_or_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"my.yaml: {message}"):
        load_space(write_edited_space(tmp_path, old, new))


@pytest.mark.parametrize(
    "text",
    ["a: &a [*a]", "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))],
    ids=["recursive", "exponential"],
)
def test_yaml_aliases_that_expand_past_the_limit_are_rejected(text):
    with pytest.raises(InputError, match="aliases expand past the limit"):
        parse_yaml(text, "my.yaml")


@pytest.mark.parametrize("name", list_builtin_files("search_spaces"))
def test_the_schema_accepts_a_builtin_space_and_rejects_an_unknown_key(name):
    document = yaml.safe_load(list_builtin_files("search_spaces")[name].read_text())
    jsonschema.validate(document, build_space_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document | {"amp": True}, build_space_schema())


def test_a_bundle_named_plain_does_not_shadow_the_builtin_baseline(tmp_path, monkeypatch):
    (tmp_path / "plain").mkdir()
    write_edited_space(tmp_path, "apm: false", "apm: true").rename(tmp_path / "plain/architecture.yaml")
    monkeypatch.chdir(tmp_path)
    assert (load_architecture("plain").apm, load_builtin_architecture("plain").apm) == (True, False)
