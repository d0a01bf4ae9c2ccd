"""The page's files ship in the wheel, and the chart library with its licence."""

import re
import subprocess
import sys
import zipfile

from support import ROOT, need_module

PACKAGE = ROOT / "plugins/dashboard/trialog_dashboard"


def test_the_wheel_holds_every_asset_and_the_licence(tmp_path):
    need_module("hatchling")
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target=wheel",
        f"--directory={tmp_path}",
    ]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        files = [it for it in (PACKAGE / "static").rglob("*") if it.is_file()]
        for file in files:
            assert wheel.read(str(file.relative_to(PACKAGE.parent))) == file.read_bytes()
        assert len(files) > 30
        assert any(it.endswith("uplot.LICENSE") and ".dist-info" in it for it in wheel.namelist())


def test_the_manual_names_the_chart_librarys_version():
    version = re.search(r"\(v([\d.]+)\)", (PACKAGE / "static/vendor/uplot.min.js").read_text())[1]
    assert f"uPlot {version}" in (ROOT / "plugins/dashboard/README.md").read_text()
    assert "Leon Sorokin" in (PACKAGE / "static/vendor/uplot.LICENSE").read_text()
