"""How repeats are told from news, and how a model's words stay words in a report."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from trialog_workflows.shared import prose, similarity

EARLIER = "An admin can export 1,000 rows as a spreadsheet"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Admins can EXPORT 1000 rows as spreadsheets.", "duplicate"),
        ("As a spreadsheet, 1000 rows are exported by the admin", "duplicate"),
        ("An admin can't export 1,000 rows as a spreadsheet", "extension"),
        ("An admin can export 2,000 rows as a spreadsheet", "extension"),
        ("A guest can export 1,000 rows as a spreadsheet", "extension"),
        ("Passwords expire after a year", "new"),
    ],
)
def test_a_changed_number_negation_or_actor_is_no_duplicate(text, kind):
    assert similarity.novelty(text, EARLIER) == kind


@given(st.text("aes n't-1.,茶é_"))
def test_any_text_repeats_itself(text):
    assert similarity.novelty(text, text) == "duplicate"


PIECES = ["`", "``", "\\", "<img src=x>", "[a](b)", "![a](b)", "[a]: b", " ", "\n", "#", "~~~", "a"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example("` `` `<img src=x>`")
def test_no_words_become_html_links_or_images(text):
    for markdown in (prose.inline(text), prose.quoted(text), prose.bullets([text, text])):
        html = MarkdownIt().render(markdown)
        assert "<img" not in html and "<a " not in html and "<h1" not in html


def test_code_in_a_sentence_is_left_readable():
    assert prose.inline("Use `rows[0] < 1` if a < b") == r"Use `rows[0] < 1` if a \< b"
