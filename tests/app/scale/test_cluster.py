"""On a real Dask cluster of worker processes, on loopback."""

import os
import signal

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from pu_svm import PUSVC, discover_each, fit_files, score_chunks
from pu_svm.__main__ import main
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.jobs.file_model import FileModel
from pu_svm.exceptions import InputError


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def fit(folder, **options):
    files = {"positive": folder / "known.parquet", "unlabeled": folder / "pile"}
    return fit_files(**files, estimator=PUSVC(), max_unlabeled=1000, **options)


def joined(chunks):
    return pd.concat(map(pd.DataFrame, chunks), ignore_index=True)


def test_python_equals_one_process(pile, client):
    folder, _ = pile
    here, there = fit(folder), fit(folder, scheduler=client)
    np.testing.assert_array_equal(there.hidden_proba_, here.hidden_proba_)
    scores = joined(score_chunks(there, folder / "pile", scheduler=client))
    pd.testing.assert_frame_equal(
        scores, joined(score_chunks(here, folder / "pile")), check_exact=True
    )


def test_an_error_in_a_worker_names_file_and_row(pile, client, tmp_path):
    folder, frame = pile
    frame.assign(a=frame.a.where(frame.index != 700, np.inf)).to_parquet(
        tmp_path / "bad.parquet", row_group_size=300
    )
    with pytest.raises(InputError, match=r"bad\.parquet, row 701"):
        list(score_chunks(fit(folder), tmp_path / "bad.parquet", scheduler=client))


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
def test_classes_equal_one_process_when_a_worker_is_killed(client, monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(600), "size": rng.normal(size=600) + np.arange(600) % 10})
    rows.to_csv(tmp_path / "pile.csv", index=False)
    members = pd.DataFrame({"id": range(301), "term": [*np.arange(300) % 10, 10]})
    options = {"positive": members, "unlabeled": tmp_path / "pile.csv", "by": "term", "top": 5}
    here = discover_each(**options, learner="svm")

    client.wait_for_workers(2)
    victims, save = [min(client.run(os.getpid).values())], FileModel.save

    def save_and_kill(self, path):
        save(self, path)
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(FileModel, "save", save_and_kill)
    there = discover_each(**options, learner="svm", scheduler=client, save=tmp_path / "models")
    assert not victims
    pd.testing.assert_frame_equal(there.ranked, here.ranked, check_exact=True)
    pd.testing.assert_frame_equal(there.classes.drop(columns="model"), here.classes)
    assert there.warnings == here.warnings
    assert len([*(tmp_path / "models").iterdir()]) == 10
    assert there[3].ranked.equals(here[3].ranked)


@pytest.mark.parametrize("task", ["reading", "scoring"])
def test_command_equals_one_process_when_a_worker_is_killed(
    pile, client, monkeypatch, tmp_path, task
):
    folder, _ = pile
    words = ["discover", "--positive", folder / "known.parquet", "--unlabeled", folder / "pile"]
    words = [*map(str, words), "--max-unlabeled", "1000", "--kernel", "linear", "-o"]
    assert main([*words, str(tmp_path / "here.csv")]) == 0

    client.wait_for_workers(2)
    victims = [min(client.run(os.getpid).values())]
    run = Pile.map

    def run_and_kill(self, function, name):
        for number, result in enumerate(run(self, function, name)):
            if (name, number) == (task, 10):
                os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))
            yield result

    monkeypatch.setattr(Pile, "map", run_and_kill)
    assert main([*words, str(tmp_path / "there.csv"), "--scheduler", client.scheduler.address]) == 0
    assert not victims
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()


def test_a_cluster_can_stand_for_its_client(pile, client):
    assert fit(pile[0], scheduler=client.cluster).c_ == fit(pile[0]).c_


def test_an_address_of_another_kind_is_refused(pile, client):
    with pytest.raises(ConnectionError, match="dashboard"):
        fit(pile[0], scheduler=client.scheduler.address.replace("tcp", "http"))


def test_a_cluster_needs_parquet(pile, client):
    with pytest.raises(InputError, match="reads Parquet"):
        fit_files(pile[0] / "table.csv", scheduler=client)


def test_a_scheduler_that_goes_away_is_a_connection_error(pile):
    model = fit(pile[0])
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as cluster,
    ):
        chunks = score_chunks(model, pile[0] / "pile", scheduler=cluster.scheduler_address)
        next(chunks)
        cluster.close()
        with pytest.raises(ConnectionError, match="could not finish"):
            list(chunks)
