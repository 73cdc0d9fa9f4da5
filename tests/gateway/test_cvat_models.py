"""What the CVAT stand-in answers, and what it is sent, against the models of CVAT's own client."""

import copy
import re

import pytest

from tests.gateway.cvat_stand_in import point

pytestmark = pytest.mark.platforms

MODELS = {
    "GET users/self": "MetaUser",
    "GET projects/N": "ProjectRead",
    "GET labels": "PaginatedLabelList",
    "GET tasks": "PaginatedTaskReadList",
    "GET tasks/N": "TaskRead",
    "GET tasks/N/data/meta": "DataMetaRead",
    "GET jobs": "PaginatedJobReadList",
    "GET jobs/N": "JobRead",
    "GET jobs/N/data/meta": "DataMetaRead",
    "GET jobs/N/annotations": "LabeledData",
    "GET webhooks": "PaginatedWebhookReadList",
    "POST webhooks": "WebhookRead",
}


def validate(model, answer):
    """The client lets unknown fields pass, which would hide a misspelt one."""
    from cvat_sdk.api_client import Configuration, model_utils, models

    def unknown(value):
        if isinstance(value, list):
            return [name for one in value for name in unknown(one)]
        fields = getattr(value, "_data_store", {})
        return [name for name in fields if name not in value.openapi_types] + (
            unknown(list(fields.values())) if fields else []
        )

    kinds = (getattr(models, model),)
    made = model_utils.validate_and_convert_types(
        copy.deepcopy(answer), kinds, [model], True, True, Configuration()
    )
    assert unknown(made) == [], model
    return made


def test_every_answer_that_a_connection_gets_is_valid(gateway, cvat):
    from cvat_sdk.api_client import models

    track = {"type": "rectangle", "frame": 0, "points": [0.0, 0.0, 9.0, 9.0], "outside": False}
    cvat.save(1, [point(0, "dog", source="consensus")], replicas_count=1)
    cvat.save(2, [point(0, "dog", source="auto", score=0.5)], type="replica", parent_job_id=1, assignee=None)
    cvat.save(3, tracks=[{"id": 1, "frame": 0, "label_id": 67, "shapes": [track]}])
    cvat.draw(4, ["dog"], type="ground_truth")
    cvat.add_task(2, ["a.mp4"], video_frames=5, step=2)
    cvat.draw(5, ["cat"], task=2)

    for _ in range(2):
        gateway.run("connect", "cvat", cvat.url, "--project", 7)
    cvat.deliver("update:job", job={"id": 5})
    cvat.delete_frame(1, 1)
    gateway.run("sync")
    jobs, cvat.jobs, cvat.has_project = cvat.jobs, {}, False
    gateway.run("sync")

    met = set()
    for line, sent, answer in cvat.answered:
        route = re.sub(r"\d+", "N", line.partition("?")[0].replace("/api/", "").rstrip("/"))
        if not route.startswith("DELETE"):
            met.add(route)
            validate(MODELS[route], answer)
        if sent:
            validate("WebhookWriteRequest", sent)
    assert met == set(MODELS)
    assert {models.JobType(job["type"]).value for job, _ in jobs.values()} == set(
        models.JobType.allowed_values[("value",)].values()
    )


@pytest.mark.parametrize("fault", [{"start_frame": "first"}, {"replica_count": 1}, {"assignee": {"id": 1}}])
def test_a_wrong_answer_is_not(cvat, fault):
    cvat.draw(1, ["dog"])

    with pytest.raises((AssertionError, TypeError, ValueError)):
        validate("JobRead", cvat.jobs[1][0] | fault)
