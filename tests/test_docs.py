"""The manual keeps up with the code, and its links lead somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from station.config import shipped
from station.grading.verdict import Doubt
from station.line.alarms import Kind
from station.records.words import cause_label

DOCS = shipped.ROOT / "docs"
PAGES = [shipped.ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link or picture that stays within the project."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    found = re.findall(r'\]\(([^)\s]+)|\b(?:src|href)="([^"]+)', text)
    for url in (urlsplit(markdown or html) for markdown, html in found):
        if not url.scheme:
            yield (page.parent / unquote(url.path)).resolve() if url.path else page, url.fragment


def entries():
    """The text under each heading of the troubleshooting page, by the codes in that heading."""
    sections = re.findall(r"^### (.+)\n((?:(?!#).*\n)*)", prose(DOCS / "troubleshooting.md"), re.M)
    return {
        code: " ".join(text.lower().split())
        for heading, text in sections
        for code in re.findall(r"`(\w+)`", heading)
    }


@pytest.mark.parametrize("kind", Kind, ids=lambda kind: kind.name.lower())
def test_each_alarm_has_steps_under_its_own_words(kind):
    entry = entries()[kind.name.lower()]
    assert f'"{kind.message.lower()}." it {kind.effect}' in entry
    assert " 1. " in entry


@pytest.mark.parametrize("doubt", Doubt)
def test_each_cause_of_a_recheck_has_steps_under_the_consoles_words(doubt):
    entry = entries()[doubt]
    assert f'"{cause_label(doubt)}"' in entry
    assert " 1. " in entry


def test_no_steps_are_for_an_alarm_or_a_cause_that_is_gone():
    assert entries().keys() <= {*Doubt, *(kind.name.lower() for kind in Kind)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_picture_leads_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_every_page_and_picture_is_linked_from_another_page():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}
    assert not {path for path in DOCS.rglob("*") if path.is_file()} - linked
