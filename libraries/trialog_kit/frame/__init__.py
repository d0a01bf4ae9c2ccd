"""Inputs, an output folder, prompts and a launcher on top of `Steps`, as `trialog.frame`.

The built-in workflows and the paper pipeline are both built from these parts:

    class Inputs(msgspec.Struct):
        topic: Annotated[str, frame.about("What to look at.")] = ""

    @kit.with_flags()
    @frame.with_inputs(frame.fields(Inputs).values())
    def look(topic, **flags):                                   # the command
        project = trialog.Project()
        config = frame.project_config(project, kit.given(flags), ignore=["name"])
        config = frame.store_inputs(config, "look", Inputs, {"topic": topic})
        kit.drive_and_report(trialog.Study.start(config, project, workflow="look"))

    def run(steps):                                             # the workflow
        work = frame.Frame(steps, "look", "reports", kit.Prompts(steps.project, "look", PROMPTS))
        work.folder.write("summary.md", work.ask("summary", str))
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
