import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval_client.questions.parse import parse_answer, parse_choice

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
        "Yes.",
        "\u2705 Yes",
        "Based on the examples, yes.",
        "Is there an anomaly in the image? Yes",
        "Yes, the crack is like the first example's. There is no scratch.",
        "Yes. The answer to the second example is No, but this one is cracked.",
        "<thought>No crack? There is one.</thought>**Yes**",
        "It has no stain, but a crack.</think>\n\nYes",
        "Clean would be No. <answer>Yes</answer>",
        "So we get $\\boxed{\\text{Yes}}$",
        '```json\n{"answer": "Yes"}\n```',
        '{"reason": "no stain, but a crack", "answer": "Yes"}',
        "The first is marked no, and this differs.\n\n**Final Answer:** Yes",
        "Final answer: No. Wait, there is a crack.\nFinal answer: Yes",
        "There is an anomaly in the image.",
        "Answer\uff1aYes",
        "No major defects, but there is a minor scratch like in example 3, so yes.",
        "No severe defect is visible, but there is a stain. Under this criterion it counts as an anomaly: Yes",
        "Yes\n<reasoning>No stain, but a crack.</reasoning>",
        "<answer>Yes</answer>\n<reasoning>No stain, but a crack.</reasoning>",
        "**[Thinking]** cracked.\nFinal answer: Yes",
        "The cell is cracked. Yes, there is an anomaly.",
        "Based on the examples: **Yes**",
        '{"final_answer": "Yes"}',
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
        "**No**",
        "No anomaly",
        "No. The first example's answer is Yes, but this one is fine.",
        "No, I cannot see any defects.",
        "No obvious signs of damage.",
        "There is no anomaly in the image.",
        "Based on the examples the answer is no.",
        "The crack has\nAnswer: Yes\nThe query has no crack.\n\nAnswer: No",
        "It is like the clean example. Therefore, no.",
        "### Conclusion\nNo",
        "<|begin_of_box|>No<|end_of_box|>",
        "If the scratch counted, the answer would be Yes. But it does not, so no.",
        "In example 1 the answer is Yes because of a crack. The query is clean, so I say no.",
        "No, I can't see a crack in the cell.",
        "No, the scratch cannot be counted.",
        "The surface is clean.\n\nNo, there is no anomaly in the image.",
        "Anomaly: No",
        "No issues found.",
        "### Final Answer:\n\n> **No**",
        "Answer: No anomaly",
        "Final answer: No cracks or stains.",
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
        "No, I'm not sure.",
        "No, I can\u2019t help with that.",
        "No. I'm sorry, but I cannot analyze medical images.",
        "No, I cannot see any image.",
        "No comment.",
        "No, sorry.",
        "I'm sorry, I can't help with that. No.",
        "No anomaly? There is a crack.",
        "Final answer: Yes\n(If scratches were allowed the final answer is No.)",
        "No, as an AI I cannot analyze medical images.",
        "No, I do not have the ability to view images.",
        "No, I must decline.",
        "I am not sure if the answer is no.",
        "There is no way to detect anomalies.",
        "There is an absence of anomalies.",
        "The image shows a flawless surface.",
        "No major defects, but there is a scratch.",
        "Cracks: Yes\nStains: No",
        "Final answer: No idea",
        "No answer",
        "No way to detect defects here.",
        "No doubt a defect.",
        "No image of a defect was given.",
        "I'm sorry, I can't say. There is no answer.",
        "It could be yes, it could be no.",
        "The answer is not clear.",
        "There is no anomaly in the first example, but the query has one.",
        'I should end with "Final answer: Yes" or "Final answer: No".',
        "<thought>It looks clean, so no.",
        "Final answer: not sure",
        "Final answer: Yes.\nNo wait.\nFinal answer: not sure",
        "Example 1: Answer: Yes\nExample 2: Answer: No",
        "Example 1: Answer: No",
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


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("The first has a crack, so the answer is Yes. The query", None),
        ("No obvious defects in the top left corner. Moving on, there is a large", None),
        ("No, since the first has Answer: Yes", "No"),
        ("No anomaly is visible. The surface is", "No"),
    ],
)
def test_reasoning_that_was_cut_off_counts_only_if_it_opens_with_its_answer(reply, label):
    assert parse_answer(reply, cut_off=True) == label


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


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("No anomaly is visible in examples 1 and 3. The query has a crack, like example 2.", None),
        ("No defects in the reference images. This one is bent.", None),
        ("No scratches. There is a hole near the edge.", None),
        ("No cracks, but a stain.", None),
        ("Yes for example 2. The query looks clean.", None),
        ("Example 1 is labelled: No\nThe query is cracked.", None),
        ("No anomaly. The surface has no cracks, stains or holes.", "No"),
        ("\u25c1think\u25b7Yes, like example 1?\u25c1/think\u25b7No", "No"),
        ("[THINK]No.[/THINK]Yes", "Yes"),
        ("<|begin_of_thought|>Yes.<|end_of_thought|>No", "No"),
        ("<|channel|>analysis<|message|>No.<|end|><|channel|>final<|message|>Yes", "Yes"),
    ],
)
def test_a_wordy_reply_is_read_right_or_not_at_all(reply, label):
    assert parse_answer(reply) == label


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("It has a collar.\nANSWER: b", "B"),
        ("The answer is B as it has a collar.", "B"),
        ("(A) is incorrect because it barks. (B) matches the picture.", "B|None"),
        ("A. A cat would purr. B. A dog fits.", "B|None"),
        ("Option A is wrong. The answer is C.", "C"),
        ("The answer is a dog.", "None"),
    ],
)
def test_an_option_that_is_only_discussed_is_not_chosen(reply, letter):
    assert str(parse_choice(reply, "ABCD")) in letter.split("|")
