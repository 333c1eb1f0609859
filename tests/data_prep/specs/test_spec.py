import pytest

from data_prep import DataError
from data_prep.specs.spec_file import load_spec
from tests.support.trees import SPEC


def load(cwd, text, encoding="utf-8"):
    (cwd / "spec.yaml").write_bytes(text.encode(encoding))
    return load_spec("spec.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_saved_on_windows_reads_the_same(cwd, encoding):
    spec = SPEC.replace("crack", "pièce cassée")
    assert load(cwd, spec.replace("\n", "\r\n"), encoding) == load(cwd, spec)


def test_a_spec_pasted_from_a_web_page_reads_the_same(cwd):
    assert load(cwd, SPEC.replace("  ", "\xa0 ").replace(": ", ":\xa0")) == load(cwd, SPEC)


def test_keys_may_have_any_letter_case_and_a_share_any_usual_spelling(cwd):
    clean = load(cwd, SPEC.replace("train", "0.7"))
    for share in ("70%", "'0,7'"):
        assert (
            load(cwd, SPEC.replace("train", share).replace("question", "Question").replace("minor", "MINOR")) == clean
        )


def test_names_that_look_like_booleans_or_numbers_stay_names(cwd):
    spec = load(cwd, "question: OK?\ncategories:\n  007: {split: 0.7, normal: no, minor: [1.50], severe: [yes]}")
    assert [sub.name for _, sub in spec.categories["007"].subcategories()] == ["no", "1.50", "yes"]
    assert spec.categories["007"].split == 0.7


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("moderate", "moderat", "categories.bolt.moderat: unknown key; did you mean moderate"),
        ("question:", "ask:", "question: missing"),
        ("split: train", "split: val", "'val' is not train, test, or a share"),
        ("split: train", "split: 70", "'70' is not train, test, or a share"),
        ("split: train, ", "", "categories.bolt: needs a split"),
        ("minor: [stain], moderate: [scratch], ", "", "needs a minor or moderate sub-category.*ccicl judge"),
        ("[crack]", "[Stain]", "'Stain' is named twice"),
        ("  nut", "  bolt", "line 5: not valid YAML: 'bolt' is given twice"),
        ("[crack]", "[crack", "line 4: not valid YAML"),
        ("the image", "<image>", "would take <image> for a tag"),
        ("the image", "<|im_end|>", r"would take <\|im_end\|> for a tag"),
        ("[good]", "[{name: good, train: 3}]", "'stain' has no train or test count"),
        ("name: parts", "format: 2", "reads format 1, not 2"),
        ("name: parts", "group: '('", "group: .*regular expression"),
        (SPEC, "", "needs the keys question and categories"),
    ],
)
def test_a_bad_spec_is_refused_by_file_and_cause(cwd, old, new, message):
    with pytest.raises(DataError, match=f"(?s)spec.yaml.*{message}"):
        load(cwd, SPEC.replace(old, new))


def test_an_unknown_name_lists_the_built_in_specs(cwd):
    with pytest.raises(DataError, match="built-in specs are cells, industrial, medical, mixups, solar"):
        load_spec("soler")


@pytest.mark.parametrize(
    ("name", "train", "normal", "sensitive", "severe"),
    [("industrial", 219, 174, 464, 362), ("medical", 1495, 325, 1066, 769), ("video", 92, 60, 210, 150)],
)
def test_the_built_in_specs_add_up_to_the_papers_tables(name, train, normal, sensitive, severe):
    subs = [pair for category in load_spec(name).categories.values() for pair in category.subcategories()]
    assert sum(sub.train for _, sub in subs) == train
    totals = [sum(sub.test for tier, sub in subs if tier in tiers) for tiers in ("normal", "minor moderate", "severe")]
    assert totals == [normal, sensitive, severe]


def test_categories_can_share_their_tiers_through_a_yaml_merge(cwd):
    merged = SPEC.replace("bolt: {", "bolt: &tiers {").partition("  nut")[0] + "  nut: {<<: *tiers, split: test}"
    assert load(cwd, merged) == load(cwd, SPEC)
