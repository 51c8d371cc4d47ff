import pytest

from hf_robust_mt.experiments.report_systems import HypothesisSystem, ModelSystem, create_system_names


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        (["/home/user/clean/", "/home/user/noisy"], ["clean", "noisy"]),
        (["/home/user/a/final", "/home/user/b/final", "owner/name"], ["a/final", "b/final", "name"]),
        (["/a/run/final", "/b/run/final"], ["final", "final (2)"]),
        (["caf\udce9"], ["caf?"]),
    ],
)
def test_model_names_are_short_and_distinct(models, expected):
    assert create_system_names(list(map(ModelSystem, models))) == expected


def test_working_directory_has_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert create_system_names([ModelSystem(".")]) == [tmp_path.name]


def test_model_and_hypothesis_of_one_name_are_distinct():
    systems = [HypothesisSystem("final", "output.txt"), ModelSystem("/runs/final")]
    assert create_system_names(systems) == ["final", "runs/final"]
