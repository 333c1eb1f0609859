import re

import pytest

from ccicl_core.commands import PACKAGES


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [PACKAGES / "README.md", *sorted(PACKAGES.glob("docs/*.md"))], ids=lambda one: one.name
)
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert links
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.is_file()
        assert not anchor or anchor in anchors(target)
