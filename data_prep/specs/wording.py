"""The words of a prompt. The defaults are the paper's (appendix B.2), and a spec may give its own."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from ccicl_core.formats import Strict
from data_prep.files.text import ENGINE_TAG

Words = tuple[str, str]  # for Yes and for No
PLACEHOLDER = re.compile(r"\{(\w+)\}")
_ANYWHERE = ("question", "yes", "no")
_ONCE = {"system": (), "shot": ("image", "answer"), "query": ("image",)}


def _plain_text(text: str) -> str:
    if tag := ENGINE_TAG.search(text):
        advice = "write {image} in a shot or query" if tag[0] == "<image>" else "write it without the brackets"
        raise ValueError(f"the engines would take {tag[0]} for a tag of theirs; {advice}")
    return text


def _word(text: str) -> str:
    if not re.fullmatch(r"[^\W_]+(?:[ -][^\W_]+){0,2}", text) or len(text) > 40:
        raise ValueError("expected one to three short words, with no punctuation")
    return text


QuestionText = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(_plain_text)]
Template = Annotated[str, Field(min_length=1, max_length=20_000), AfterValidator(_plain_text)]
Word = Annotated[str, AfterValidator(_word)]


class Wording(Strict):
    model_config = ConfigDict(str_strip_whitespace=True)

    name: Annotated[str, Field(min_length=1, max_length=100)] | None = None  # in reports; by default the spec's
    system: Template | None = None
    shot: Template = "{image}\n{question}\nAnswer: {answer}"
    query: Template | None = None  # By default it is the image, the question, and a request for one word.
    yes_word: Word = "Yes"
    no_word: Word = "No"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.yes_word.casefold() == self.no_word.casefold():
            raise ValueError("yes_word and no_word must differ")
        for part, needed in _ONCE.items():
            found = PLACEHOLDER.findall(template := getattr(self, part) or "")
            if unknown := [name for name in found if name not in (*needed, *_ANYWHERE)]:
                known = ", ".join(f"{{{name}}}" for name in (*needed, *_ANYWHERE))
                raise ValueError(f"{part} cannot hold {{{unknown[0]}}}; it takes {known}")
            if template and (wrong := [name for name in needed if found.count(name) != 1]):
                raise ValueError(f"{part} must hold {{{wrong[0]}}} exactly once")
        return self

    @property
    def words(self) -> Words | None:
        """None if they are Yes and No."""
        return None if (self.yes_word, self.no_word) == ("Yes", "No") else (self.yes_word, self.no_word)

    def word_for(self, label: str) -> str:
        return self.yes_word if label == "Yes" else self.no_word

    def fill(self, template: str, question: str, **more: str) -> str:
        """In one pass, so that braces in the question or a name stay as they are."""
        values = {"question": question, "yes": self.yes_word, "no": self.no_word, **more}
        return PLACEHOLDER.sub(lambda found: values[found[1]], template)


USUAL = Wording()
