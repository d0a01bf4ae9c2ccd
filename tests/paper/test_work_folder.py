"""The work folder keeps every version that a step replaces, and takes in no secret."""

import pytest

SECRET = "made-up-0123456789abcdef"


def test_the_users_and_an_earlier_runs_versions_are_kept_out_of_git(lab):
    def interview(audience):
        answer = {"items": [{"heading": "Audience", "text": audience}], "questions": []}
        lab.step("interview", {"interview": [answer]})

    lab.write({"project/brief.md": "By hand.\n", "project/questions.md": "Who reads it?\n"})
    interview("Students.")
    first = lab.read("project/brief.md")
    interview("Experts.")
    assert "Students." in first and "Experts." in lab.read("project/brief.md")
    for folder, text in ("replaced", "By hand.\n"), ("earlier", first):
        assert [it.read_text() for it in lab.folder.glob(f"{folder}/project/brief.*")] == [text]
        assert folder not in lab.repo.git("status", "--porcelain", "--untracked-files=all")


@pytest.mark.parametrize("name", ["login.md", "login.txt"])
def test_notes_that_hold_a_secret_are_not_copied_in(lab, tmp_path, monkeypatch, name):
    monkeypatch.setenv("SERVICE_API_KEY", SECRET)
    (notes := tmp_path / "notes").mkdir()
    (notes / "a.md").write_text("Plain.\n")
    (notes / name).write_text(f"The key:\n{SECRET}\n")
    assert f"{name}:2 holds a key" in lab.step("wiki_init", ok=False, source=str(notes))
    assert not [it for it in lab.folder.glob("wiki/**/*") if it.is_file()]
