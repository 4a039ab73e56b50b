"""The certificates that a station makes for itself: one for HTTPS, and one for OPC UA."""

import fcntl
import socket
import struct
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.reading import reading

# Clients trust this very certificate, so an expiry or a wrong clock could only stop the line. See RFC 5280, 4.1.2.5.
VALID_FROM = datetime(2000, 1, 1, tzinfo=UTC)
VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
SUBJECT_START = "inline on "
SIOCGIFADDR = 0x8915  # from linux/sockios.h

# What OPC UA asks of a self-signed application's certificate, in its part 6.
OPCUA_USAGE = x509.KeyUsage(
    digital_signature=True,
    content_commitment=True,
    key_encipherment=True,
    data_encipherment=True,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=False,
    encipher_only=False,
    decipher_only=False,
)

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


def own_certificate(
    file: Path, key_file: Path, configured_names: list[str], application_uri: str | None = None
) -> x509.Certificate:
    """Clients have been given it, so it is made anew only for a name in station.toml that it lacks.

    One with an `application_uri` is for OPC UA.
    """
    needed = _general_names(configured_names)
    if file.exists() and key_file.exists():
        with reading(file):
            certificate = x509.load_pem_x509_certificate(file.read_bytes())
            covered = names_in(certificate)
        if all(name in covered for name in needed):
            return certificate
        if not _is_a_station_s(certificate):
            mend = "Move it and its key elsewhere, and name them as `certificate` and `key` in station.toml."
            raise UserError(f"{file} is not a station's own, and lacks a name that this one goes by. {mend}")
    others = _general_names([socket.gethostname(), "localhost", "127.0.0.1", "::1", *_own_addresses()])
    names = list(dict.fromkeys(needed + others))
    key: Key = rsa.generate_private_key(65537, 2048) if application_uri else ec.generate_private_key(ec.SECP256R1())
    certificate = _self_signed(key, names, application_uri)
    pem = serialization.Encoding.PEM
    file.unlink(missing_ok=True)  # so that a kill never leaves it beside another's key
    with replacing(key_file) as temporary:
        temporary.touch(0o600)
        temporary.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    with replacing(file) as temporary:
        temporary.write_bytes(certificate.public_bytes(pem))
    return certificate


def names_in(certificate: x509.Certificate) -> list[x509.GeneralName]:
    values = (extension.value for extension in certificate.extensions)
    return [name for value in values if isinstance(value, x509.SubjectAlternativeName) for name in value]


def fingerprint(certificate: x509.Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def _is_a_station_s(certificate: x509.Certificate) -> bool:
    return certificate.issuer == certificate.subject and SUBJECT_START in certificate.subject.rfc4514_string()


def _self_signed(key: Key, names: list[x509.GeneralName], application_uri: str | None) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"{SUBJECT_START}{socket.gethostname()}"[:64])])
    public_key = key.public_key()
    builder = x509.CertificateBuilder(
        subject, subject, public_key, x509.random_serial_number(), VALID_FROM, VALID_UNTIL
    )
    purposes = [ExtendedKeyUsageOID.SERVER_AUTH]
    if application_uri:
        names = [x509.UniformResourceIdentifier(application_uri), *names]
        purposes.append(ExtendedKeyUsageOID.CLIENT_AUTH)
        builder = builder.add_extension(OPCUA_USAGE, critical=True)
    return (
        builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        # Whoever trusts it must not thereby trust what its key might sign.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public_key), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(public_key), critical=False)
        .sign(key, hashes.SHA256())
    )


def _general_names(names: list[str]) -> list[x509.GeneralName]:
    general_names: list[x509.GeneralName] = []
    for name in filter(None, names):
        try:
            if not (address := ip_address(name)).is_unspecified:
                general_names.append(x509.IPAddress(address))
        except ValueError:
            general_names.append(x509.DNSName(_in_ascii(name)))
    return general_names


def _in_ascii(host_name: str) -> str:
    try:
        return host_name.lower().encode("idna").decode()
    except UnicodeError:
        raise UserError(f"{host_name!r} is no host name. Correct it in `web.names`.") from None


def _own_addresses() -> list[str]:
    """The IPv4 address of each network interface that has one."""
    addresses = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        for _, interface in socket.if_nameindex():
            with suppress(OSError):
                answer = fcntl.ioctl(any_socket, SIOCGIFADDR, struct.pack("256s", interface.encode()))
                addresses.append(socket.inet_ntoa(answer[20:24]))
    return addresses
