"""Orders episodes so that a server's small cache of encoded images is of most use."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence

RECENT = 24  # pictures that the server is taken to hold still
CANDIDATES = 8  # episodes that are looked at for each of those, so that the time stays linear


def by_shared_pictures(episodes: Sequence[Sequence[Hashable]]) -> Iterator[int]:
    """Yields each episode's place. Next is always the one with the most pictures that were shown lately."""
    users: dict[Hashable, list[int]] = defaultdict(list)
    for place, pictures in enumerate(episodes):
        for picture in dict.fromkeys(pictures):
            users[picture].append(place)
    is_done, recent = bytearray(len(episodes)), deque[Hashable](maxlen=RECENT)
    untouched = (place for place in range(len(episodes)) if not is_done[place])
    for _ in episodes:
        shared = Counter(place for picture in recent for place in users[picture][:CANDIDATES])
        place = shared.most_common(1)[0][0] if shared else next(untouched)
        is_done[place] = True
        for picture in dict.fromkeys(episodes[place]):
            users[picture].remove(place)
            if picture in recent:
                recent.remove(picture)
            recent.appendleft(picture)
        yield place
