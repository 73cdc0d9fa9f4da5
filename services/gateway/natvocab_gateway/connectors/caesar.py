"""Caesar, which posts each of Zooniverse's classifications, and cannot be asked for any."""

from natvocab.formats.platforms import zooniverse
from natvocab.formats.platforms.work import Export
from natvocab.formats.platforms.zooniverse_workflows import workflow_of
from natvocab_gateway.connections import Connection


def read_classification(body: bytes, connection: Connection) -> tuple[Export, str]:
    """With a message for the connection's owner, if its marks lack the names that the workflow has."""
    export, given = zooniverse.new_export(), zooniverse.decode_classification(body)
    version = given.workflow_version or given.metadata.workflow_version
    workflow = workflow_of(connection.workflows, given.workflow_id, version)
    zooniverse.add_classification(export, given, dict(workflow.names) if workflow else {})
    shapes = [shape for work in export.works for shape in work.shapes]
    if export.fields or (workflow and workflow.has_text):  # one classification may lack the other sub-tasks
        export.fields = {zooniverse.subtask_field(1)}
    for work in export.works:
        work.key = ""  # by image and volunteer, so that doing an image again is still one vote
    trouble = (
        f"Marks of workflow {str(given.workflow_id)[:20]}, version {str(version)[:20]}, have no names, since "
        "Caesar gives tools only by number.\nExport the workflows, and run `natvocab connect caesar "
        "--workflows FILE`. To name the marks so far, send the classifications CSV."
    )
    is_nameless = not workflow and any(not shape.texts and not shape.label for shape in shapes)
    return zooniverse.with_dropdown(export), trouble * is_nameless
