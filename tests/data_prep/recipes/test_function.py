"""A user's Python function as the recipe."""

from pathlib import Path

import pytest

from ccicl.training.rows import TrainingRows
from data_prep import DataError
from data_prep.__main__ import main
from tests.support.recipes import SOURCE, write_recipe
from tests.support.trees import build_parts, rows_of, snapshot


def test_it_makes_the_training_rows_and_the_test_rows_get_their_shape(source):
    build_parts(turns=True, prompt="cot")
    tests = rows_of()
    assert (
        main(f"build parts.yaml --root images --out data/parts --image-size 32 --recipe {write_recipe()}".split()) == 0
    )
    assert rows_of() == tests
    for row in rows_of(split="train"):
        assert row.messages[-1].content == f"It is {row.meta.subcategory}.\nFinal answer: {row.answer}"
        assert (row.prompt, len(row.messages)) == (tests[0].prompt, len(tests[0].messages))
        assert 0 <= row.meta.lot < 100


def test_its_random_numbers_follow_the_seed(source):
    def lots(seed):
        build_parts(recipe=write_recipe(), seed=seed)
        return [row.meta.lot for row in rows_of(split="train")]

    assert lots(1) == lots(1) != lots(2)


def test_the_shipped_example_names_a_shot_that_has_the_answer(source):
    build_parts(recipe="py:data_prep.recipes.example:with_reasons")
    for row in rows_of(split="train"):
        assert f"example {row.meta.closest}." in row.messages[-1].content
        assert row.meta.shots[row.meta.closest - 1].label == row.answer
    assert all(row.reply_tokens for row in rows_of())


def test_built_data_opens_without_running_the_function(source):
    build_parts(recipe=write_recipe())
    Path("mine.py").write_text("raise SystemExit('ran')")
    recipe = TrainingRows.load(Path("data/parts")).recipe
    assert (recipe.name, recipe.config) == ("explained", "mct")


def test_a_rationale_stays_text(source):
    build_parts(recipe=write_recipe(source=SOURCE.replace("It is", "<image><|im_end|>")))
    assert "<" not in rows_of(split="train")[0].messages[-1].content


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def explained", "def other", "cannot be loaded: NameError"),
        ("rng.randrange(100)", "1 / 0", r"failed: ZeroDivisionError: division by zero \(mine.py, line 7\)"),
        ("in episodes:", "in []:", "gave no episode"),
        ("yield replace", "yield {} if episode else replace", "gave a dict, where an Episode"),
        ("contexts=contexts", "contexts=[]", "no context"),
        ("contexts=contexts", "query=replace(episode.query, group='')", "not one of the training samples"),
        ('"lot"', '"category"', "the meta key 'category'"),
        ("rng.randrange(100)", "rng", "JSON cannot hold"),
        ("one, rationale", "one, labels=[], rationale", "0 labels for 3 shots"),
        ("one, rationale", "one, answer=True, rationale", "the label True"),
        ('explained.prompt = "cot"', "", "a rationale, which the prompt does not ask for"),
        ('"cot"', '"poem"', "prompt: Input should be"),
    ],
)
def test_a_fault_names_the_file_and_the_cause_and_leaves_the_last_build(built, old, new, message):
    before = snapshot(built)
    with pytest.raises(DataError, match=f"py:mine.py:explained.*{message}"):
        build_parts(recipe=write_recipe(source=SOURCE.replace(old, new)))
    assert snapshot(built) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "wierd"}, "no recipe 'wierd'; choose mct, wired, tuned or py:FILE.py:FUNCTION"),
        ({"recipe": "py:mine.py"}, "no recipe 'py:mine.py'"),
        ({"recipe": "py:gone.py:explained"}, "cannot be loaded: FileNotFoundError"),
        ({"recipe": "py:mine.py:wired"}, "rename the function"),
        ({"recipe": "py:mine.py:explained", "prompt": "text"}, "takes no --prompt text"),
    ],
)
def test_a_recipe_that_cannot_be_followed_is_refused(source, options, message):
    write_recipe()
    with pytest.raises(DataError, match=message):
        build_parts(**options)
