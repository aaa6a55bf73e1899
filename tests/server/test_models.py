"""The models that a server holds in memory, and the copies that its runs are pinned to."""

import shutil

import pytest

import flumecast
from flumecast.server.errors import report
from flumecast.store.errors import NotStored, StorageFailure
from flumecast.store.folder import pin, pinned_path
from support.servers import serving
from support.sockets import opened


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_pinned_copy_is_the_original_byte_for_byte(server, recorded, bundle, model):
    copy = server.data / "bundles" / model.digest
    assert contents(copy) == contents(bundle)
    assert flumecast.load(copy).digest == model.digest


def test_files_are_served_as_they_were_loaded(bundle, tmp_path):
    folder = shutil.copytree(bundle, tmp_path / "models" / "flow")
    with serving(folder.parent, tmp_path / "data") as server:
        shutil.rmtree(folder)
        replies = {name: server.http.get(f"/v1/models/flow/files/{name}") for name in contents(bundle)}
    assert {name: reply.content for name, reply in replies.items()} == contents(bundle)
    assert replies["probes.png"].headers["content-type"] == "image/png"


def test_a_model_retrained_before_its_first_run_is_picked_up(bundle, model, tmp_path):
    folder = shutil.copytree(bundle, tmp_path / "models" / "flow")
    with serving(folder.parent, tmp_path / "data") as server:
        (folder / "manifest.json").write_text((folder / "manifest.json").read_text() + "\n")
        with opened(server, "run") as feeder:
            assert feeder.hello["digest"] == flumecast.load(folder).digest != model.digest
    assert contents(server.data / "bundles" / feeder.hello["digest"]) == contents(folder)


def test_the_stores_errors_get_their_codes(model, tmp_path):
    (tmp_path / "bundles").write_text("a file where the folder should be")
    with pytest.raises(StorageFailure, match="cannot be copied") as failure:
        pin(tmp_path, model)
    with pytest.raises(NotStored) as absence:
        pinned_path(tmp_path, "no digest")
    assert [report(caught.value).code for caught in (failure, absence)] == ["storage", "not_found"]
