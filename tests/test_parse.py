import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval_client.parse import parse_answer

REPLIES = {
    "Yes": [
        " Yes",
        "yes, there is a crack",
        "Yes there is.",
        "Answer: yes",
        "The answer is **Yes**.",
        "The first example has no crack.\nFinal answer:\nYes",
        "<think>No, wait.</think>Yes",
        "The cell is cracked. Yes.",
    ],
    "No": [
        "No defects found.",
        "No visible anomaly.",
        "No (normal)",
        "No<|im_end|>",
        "No\r\nfine",
        "No, no anomaly.",
        "No.\n\nIs there an anomaly in the image?\nAnswer: Yes",
        "No.",
        "NO",
        "No, it looks fine.",
        "No anomaly.",
        "No - it is clean",
        "No\nIt is clean.",
        "Yes? Answer: No",
    ],
    None: [
        "",
        "Not sure",
        "No idea",
        "No way to tell.",
        "Yes or no",
        "Yes/No",
        "No, and yes.",
        "Answer: Yes or No",
        "Yes No",
        "I cannot answer yes to that.",
        "No. The first example's answer is Yes, but this one is fine.",
        "Yesterday",
        "Normal",
        "I cannot help with that.",
        "<think>Yes",
        "Yes. On second thought it is clean. No.",
        "There is no way to answer: no image came.",
    ],
}


@pytest.mark.parametrize(("reply", "label"), [(reply, label) for label in REPLIES for reply in REPLIES[label]])
def test_replies_are_read_as_a_person_would_read_them(reply, label):
    assert parse_answer(reply) == label


@given(
    label=st.sampled_from(["Yes", "No"]),
    case=st.sampled_from([str, str.lower, str.upper]),
    lead=st.sampled_from(["", " ", "\n", "Answer: ", '{"answer": ', "<think>yes or no?</think>\n"]),
    dress=st.sampled_from(["", "**", '"', "`"]),
    end=st.sampled_from(["", ".", "!", "\n", "}", ", I think."]),
)
def test_dress_does_not_change_an_answer(label, case, lead, dress, end):
    assert parse_answer(f"{lead}{dress}{case(label)}{dress}{end}") == label


@given(st.text(st.characters(exclude_characters="sSoO")))
def test_text_with_neither_word_is_never_an_answer(text):
    assert parse_answer(text) is None
