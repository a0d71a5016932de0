"""An analysis of finished runs, the page of examples, and the report that gathers the analyses."""

import shutil

from synmt.files import write_lines
from synmt.layout import RESULT_FILES, SUMMARY
from synmt.report import pages
from synmt.report.analyses import ANALYSES
from synmt.report.examples import contrasts
from synmt.report.sections import Section
from synmt.report.study import Study
from synmt.report.tables import write_table
from synmt.steps.task import Task


def analyze(task: Task) -> None:
    folder = task.output / RESULT_FILES
    folder.mkdir()
    section = ANALYSES[task.settings["kind"]](Study(task.settings, task.inputs), folder)
    section.save(task.output)
    for table in section.tables:
        write_table(table, folder / "tables")


def examples(task: Task) -> None:
    study = Study(task.settings, task.inputs)
    values = {"contrasts": list(contrasts(study)), "set_name": study.main_set, "seed": study.seeds[0]}
    page = pages.html("examples.html", list(task.under("analysis").values()), **values)
    write_lines(task.output / "examples.html", [page])


def report(task: Task) -> None:
    settings, folder = task.settings, task.output / RESULT_FILES
    analyses = {name: task.inputs[f"analysis.{name}"] for name in settings["order"]}
    for analysis in analyses.values():
        if (analysis / RESULT_FILES).exists():
            shutil.copytree(analysis / RESULT_FILES, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    sections = {name: Section.load(analysis) for name, analysis in analyses.items()}
    page = pages.html("report.html", list(analyses.values()), params=settings["params"], versions=settings["versions"])
    write_lines(folder / "report.html", [page])
    write_lines(folder / "tables.md", pages.markdown_page(list(sections.values())))
    write_lines(task.output / SUMMARY, pages.summary(sections))
