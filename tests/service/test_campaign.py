"""A short fault campaign, and proof that it can fail."""

import pytest

from tests.service import campaign
from tests.service.workload import Workload


def test_nothing_acknowledged_is_lost_to_any_kind_of_fault(tmp_path):
    """Its workers never notice a lost lease by themselves, so the fence alone keeps them from publishing."""
    result = campaign.run(tmp_path, campaign.schedule(len(campaign.FAULTS), seed=0), sabotage="unaware")
    assert result["faults"].keys() == campaign.FAULTS.keys()


def test_it_fails_without_the_fence(tmp_path):
    """A woken worker that happens to catch up before it writes does no visible harm, so it gets several chances.

    Which of the campaign's checks catches the harm depends on what it overwrites.
    """
    with pytest.raises(AssertionError):
        for seed in range(10):
            campaign.run(tmp_path / str(seed), ["pause past lease"], seed, sabotage="unaware no_fence")


def test_it_fails_when_one_event_is_dropped(tmp_path):
    workload = Workload(seed=0)
    workload.opening()
    dropped = next(event for event in workload if getattr(event, "source", "") == "crowd")
    with pytest.raises(AssertionError, match="the scores of crowd differ"):
        campaign.run(tmp_path, ["full disk"], sabotage=f"drop:{dropped.event_id}")
