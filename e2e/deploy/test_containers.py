"""The Dockerfile and the Compose files, without a container engine."""

import json
import os
import re
import shutil

import pytest

from deploy import DEPLOY, ROOT
from harness import Attachd, clean_env
from harness.process import run

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")


@pytest.fixture
def compose(tmp_path):
    """`compose(*files)` gives the services of those files, merged."""
    for file in DEPLOY.glob("compose*.yaml"):
        shutil.copy(file, tmp_path)
    (tmp_path / ".env").write_text("POSTGRES_PASSWORD=first\nS3_SECRET_KEY=second\n")

    def config(*files):
        flags = [f"--file={file}" for file in ("compose.yaml", *files)]
        argv = [os.environ["E2E_COMPOSE_BIN"], *flags, "config", "--format=json"]
        return json.loads(run(argv, clean_env(tmp_path), cwd=tmp_path))["services"]

    return config


def test_services_share_their_secrets_and_only_loopback_is_published(compose, tmp_path):
    (tmp_path / "attachd.env").write_text("ATTACHD_PUBLIC_URL=https://chat.example.com\n")
    services = compose()
    attachd, postgres, s3 = (
        services[name]["environment"] for name in ("attachd", "postgres", "s3")
    )
    assert attachd["ATTACHD_PUBLIC_URL"] == "https://chat.example.com"
    assert f":{postgres['POSTGRES_PASSWORD']}@postgres/" in attachd["ATTACHD_STORAGE_DATABASE"]
    assert attachd["AWS_SECRET_ACCESS_KEY"] == s3["AWS_SECRET_ACCESS_KEY"] == "second"
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [(port["host_ip"], port["target"]) for port in ports] == [("127.0.0.1", 7340)]


def test_there_is_no_default_password(compose, tmp_path):
    (tmp_path / ".env").unlink()
    with pytest.raises(RuntimeError, match=r"set it in \.env"):
        compose()


def test_sandbox_file_adds_no_privilege(compose):
    attachd = compose("compose.sandbox.yaml")["attachd"]
    assert {"no-new-privileges:true", "systempaths=unconfined"} < set(attachd["security_opt"])
    assert attachd["cap_drop"] == ["ALL"] and not {"privileged", "cap_add"} & set(attachd)


def test_what_the_image_copies_is_in_its_context():
    allowed = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE)
    assert sorted(" ".join(copies).split()) == sorted(allowed)
    assert all((ROOT / path).exists() for path in allowed)


def test_image_builds_with_the_workspaces_rust():
    (version,) = re.findall(r'rust-version = "(.+)"', (ROOT / "Cargo.toml").read_text())
    assert f"FROM rust:{version}-" in DOCKERFILE


def test_debian_has_the_images_packages(tmp_path):
    (packages,) = re.findall(r"--no-install-recommends (.+?)&&", DOCKERFILE)
    run(["apt-get", "install", "--simulate", *packages.split()], clean_env(tmp_path))


def test_image_fetches_the_ocr_weights_to_where_no_volume_hides_them(tmp_path, model):
    (cache,) = re.findall(r"^ENV XDG_CACHE_HOME=(\S+)$", DOCKERFILE, re.MULTILINE)
    (volume,) = re.findall(r"^VOLUME (\S+)$", DOCKERFILE, re.MULTILINE)
    (arguments,) = re.findall(r"^RUN attachd (setup .+)$", DOCKERFILE, re.MULTILINE)
    assert not cache.startswith(volume)
    assert DOCKERFILE.index(cache) < DOCKERFILE.index(arguments) < DOCKERFILE.index("\nUSER ")

    # Any server that has no weights shows that the line is understood.
    env = clean_env(tmp_path, {"OCR_HUB": model.base_url, "XDG_CACHE_HOME": str(tmp_path)})
    assert '--hub "$OCR_HUB"' in arguments
    with pytest.raises(RuntimeError, match=f"Cannot download {model.base_url}/"):
        run(["sh", "-c", f'"$0" {arguments}', Attachd(tmp_path).binary], env)


def test_server_takes_the_images_variables(tmp_path):
    variables = dict(re.findall(r"(ATTACHD_\w+)=(\S+)", DOCKERFILE))
    assert Attachd(tmp_path, env=variables).add_user("alice")
