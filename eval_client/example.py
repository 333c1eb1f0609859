"""A method in ten lines. To score it: python -m eval_client --endpoint py:eval_client.example:answer"""

import numpy as np

from eval_client import Question


def answer(question: Question) -> str:
    """The label of the shot whose colours are most like the query's."""
    query = np.array(question.images[0].histogram())
    distances = [np.abs(query - shot.images[0].histogram()).sum() for shot in question.shots]
    return question.shots[np.argmin(distances)].label
