import subprocess

import pytest

from inline.config.folder import StationFolder
from inline.config.plc import OpcUaConfig
from inline.connect.opcua.identity import identity_of
from inline.errors import UserError
from tests.support import program

OF_THE_PLANT = OpcUaConfig(certificate="plant.pem", key="plant-key.pem")


def make(certificate, key, *options, names="URI:urn:plant:l1"):
    command = ["req", "-x509", "-nodes", "-subj", "/CN=plant", "-addext", f"subjectAltName={names}"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *command, *files, *options], check=True, capture_output=True)


def test_the_plant_s_certificate_is_used_or_else_what_is_wrong_with_it_is_named(tmp_path):
    folder, files = StationFolder(tmp_path), (tmp_path / "plant.pem", tmp_path / "plant-key.pem")
    for spoil, words in (
        (lambda: None, "cannot be read"),
        (lambda: make(*files, "-outform", "der"), "Convert a DER file"),
        (lambda: make(*files, names="DNS:line1"), "needs a URI"),
        (lambda: make(*files, "-newkey", "ed25519"), "needs an RSA key"),
        (lambda: (make(*files), make(tmp_path / "other.pem", files[1])), "is not the key of"),
    ):
        spoil()
        with pytest.raises(UserError, match=words):
            identity_of(folder, OF_THE_PLANT, [])
    make(*files)
    assert identity_of(folder, OF_THE_PLANT, ["another.name"]).application_uri == "urn:plant:l1"


def test_the_station_renews_its_own_certificate_and_never_replaces_another(tmp_path):
    folder = StationFolder(tmp_path)
    first = identity_of(folder, OpcUaConfig(), [])
    assert identity_of(folder, OpcUaConfig(), []) == first != identity_of(folder, OpcUaConfig(), ["line1.example"])
    make(folder.opcua_certificate, folder.opcua_key)
    key = folder.opcua_key.read_bytes()
    with pytest.raises(UserError, match="is not a station's own"):
        identity_of(folder, OpcUaConfig(), [])
    assert folder.opcua_key.read_bytes() == key
