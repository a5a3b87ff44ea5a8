import dagster as dg
import pytest

from tests.dq.sites import MAIL, deliver, fired, survey
from tests.platform import QUIETLY

CHECK = "Sales_records__accuracy"


def test_a_dimension_is_a_check_with_its_value_and_the_hook_sends_its_mail(folder, platform, mail_server):
    survey(folder, bad=(20, 5), actions=[MAIL], mail=mail_server.start().settings).run("load_codes")
    for month in ("2024-01", "2024-02"):
        result = platform.materialize("sales", month)
        assert (result.success, len(mail_server.received)) == (True, 1)
    assert any(event.event_type_value == "HOOK_COMPLETED" for event in result.all_events)
    critical, warning = platform.checks("sales", CHECK).values()
    assert (critical.passed, critical.severity.value, warning.severity.value) == (False, "ERROR", "WARN")
    assert (critical.metadata["value"].value, critical.metadata["assessment"].value) == (0.8, "critical")

    assert platform.materialize("total", "2024-01").success
    assert "critical" in platform.checks("total", "requirements")["2024-01"].description


@pytest.mark.parametrize("partition", ["2024-02", None])
def test_running_the_check_alone_assesses_and_fires_the_same_actions(
    folder, platform, mail_server, partition
):
    project = survey(folder, actions=[MAIL], mail=mail_server.start().settings)
    project.update()
    deliver(folder, "2024-02", bad=50)
    project.run("load_sales")
    only = {dg.AssetCheckKey(dg.AssetKey("sales"), CHECK)}
    job = platform.defs.resolve_implicit_global_asset_job_def().get_subset(
        asset_selection=set(), asset_check_selection=only
    )
    assert job.execute_in_process(
        QUIETLY, platform.instance, tags=partition and {"dagster/partition": partition}
    ).success
    assert (fired(folder), len(mail_server.received)) == ([("2024-02", "normal", "critical")], 1)
    platform.tick("mspp_staleness")
    assert platform.checks("sales", CHECK)["2024-02"].metadata["value"].value == 0.5


def test_edited_rules_are_assessed_unattended_and_shown(folder, platform):
    survey(folder, quiet="0s").update()
    folder.edit("code IN", "id > 20 AND code IN")
    assert [run.success for run in platform.tick("mspp_staleness")] == [True]
    assert [check.metadata["value"].value for check in platform.checks("sales", CHECK).values()] == [0.79] * 3
