"""The manual hangs together."""

import re

import pytest

from tests.support.pages import DOCS, ROOT, broken_links, inline, tokens

README = ROOT / "README.md"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]


def links(page):
    """Each link within the project, as a file and a heading's anchor."""
    for link in inline(page):
        if link.type == "link_open" and "://" not in link.attrs["href"]:
            file, _, anchor = link.attrs["href"].partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    """As GitHub makes them."""
    parts = tokens(page)
    titles = (parts[i + 1].content for i, it in enumerate(parts) if it.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_heading_that_exist(page):
    assert broken_links(page) == []
    assert [(file, it) for file, it in links(page) if it and it not in anchors(file)] == []


def test_every_page_is_linked_from_another():
    linked = {file for page in PAGES for file, _ in links(page) if file != page}
    assert [page for page in PAGES[1:] if page.resolve() not in linked] == []
