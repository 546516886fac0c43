import hashlib
from dataclasses import replace

import huggingface_hub
import pytest

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.weights import backbones

NAME = "frozen_dinov2_small"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A tiny file that counts as the pinned one."""
    (path := tmp_path / "model.safetensors").write_bytes(b"weights")
    pinned = replace(backbones.PUBLISHED[NAME], sha256=hashlib.sha256(b"weights").hexdigest())
    monkeypatch.setitem(backbones.PUBLISHED, NAME, pinned)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    monkeypatch.delenv("ROBUSTSURG_BACKBONE", raising=False)
    return path


def test_a_named_folder_is_used_without_the_hub_and_must_hold_the_pinned_bytes(
    published, monkeypatch
):
    monkeypatch.setenv("ROBUSTSURG_BACKBONE", str(published.parent))
    assert backbones.backbone_file(NAME) == published
    published.write_bytes(b"others")
    with pytest.raises(InputError, match="is not facebook/dinov2-small at revision ed25f3a3"):
        backbones.backbone_file(NAME)
    published.unlink()
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        backbones.backbone_file(NAME)


def test_the_first_fetch_is_announced_and_pinned(published, monkeypatch, capsys):
    revisions = []

    def download(repository, name, revision):
        revisions.append(revision)
        return str(published)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert backbones.backbone_file(NAME) == published
    assert "Fetching the backbone facebook/dinov2-small" in capsys.readouterr().err
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: str(published))
    assert backbones.backbone_file(NAME) == published
    assert revisions == [backbones.PUBLISHED[NAME].revision] and not capsys.readouterr().err


def test_without_a_network_the_error_says_what_to_do(published, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(InputError, match=r"no route.*set ROBUSTSURG_BACKBONE"):
        backbones.backbone_file(NAME)
