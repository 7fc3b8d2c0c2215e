"""What rocshape leaves behind in a real Jupyter kernel."""

import nbformat
from nbclient import NotebookClient


def test_a_report_shows_no_figure_and_later_plots_still_show(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    cells = [
        "import rocshape as rs\ndiagnosis = rs.diagnose([0, 0, 1, 1], [1, 3, 2, 4])\npage = diagnosis.to_html()",
        "from matplotlib import pyplot\npyplot.plot([1, 2]);",
        "page = diagnosis.to_html()",
        "diagnosis.plot()",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in cells])
    NotebookClient(notebook, kernel_name="python3").execute()
    figures = [sum("image/png" in output.get("data", {}) for output in cell.outputs) for cell in notebook.cells]
    assert figures == [0, 1, 0, 1]
