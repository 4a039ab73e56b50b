"""The certificate by which clients know the OPC UA server: the plant's, or else one that the station makes."""

import socket
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from inline.config.folder import StationFolder
from inline.config.plc import OpcUaConfig
from inline.connect.certificates import fingerprint, names_in, own_certificate
from inline.errors import UserError

KEY_BITS = range(2048, 4097)  # what the security policies allow


@dataclass(frozen=True)
class Identity:
    certificate_pem: bytes
    key_pem: bytes
    application_uri: str
    fingerprint: str


def identity_of(folder: StationFolder, config: OpcUaConfig, host_names: list[str]) -> Identity:
    if config.certificate and config.key:
        return read_identity(folder.file(config.certificate), folder.file(config.key))
    uri = f"urn:{quote(socket.gethostname())}:inline:{quote(folder.path.resolve().name)}"
    own_certificate(folder.opcua_certificate, folder.opcua_key, [*host_names, str(config.host)], uri)
    return read_identity(folder.opcua_certificate, folder.opcua_key)


def read_identity(certificate_file: Path, key_file: Path) -> Identity:
    try:
        certificate_pem, key_pem = certificate_file.read_bytes(), key_file.read_bytes()
    except OSError as error:
        raise UserError(f"{error.filename} cannot be read for OPC UA: {error.strerror}.") from None
    try:
        certificate = x509.load_pem_x509_certificate(certificate_pem)
    except ValueError:
        mend = "Convert a DER file with `openssl x509 -inform der -in FILE -out FILE.pem`."
        raise UserError(f"{certificate_file} is no certificate in PEM. {mend}") from None
    try:
        key = load_pem_private_key(key_pem, password=None)
    except (ValueError, TypeError):
        raise UserError(f"{key_file} is no private key in PEM, or has a password. Give one without.") from None
    if not isinstance(key, RSAPrivateKey) or key.key_size not in KEY_BITS:
        raise UserError(f"{key_file} does not suit OPC UA, which needs an RSA key of 2048 to 4096 bits.")
    if key.public_key() != certificate.public_key():
        raise UserError(f"{key_file} is not the key of {certificate_file}.")
    uris = [name.value for name in names_in(certificate) if isinstance(name, x509.UniformResourceIdentifier)]
    if not uris:
        raise UserError(f"{certificate_file} does not suit OPC UA, which needs a URI among its alternative names.")
    return Identity(certificate_pem, key_pem, uris[0], fingerprint(certificate))
