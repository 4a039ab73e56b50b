"""The station's TLS: with the plant's certificate, or else with one that it makes for itself."""

import fcntl
import logging
import socket
import ssl
import struct
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from inline.config.folder import StationFolder
from inline.config.station import WebConfig
from inline.domain.addresses import is_loopback
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.reading import reading

log = logging.getLogger(__name__)

# Clients trust this very certificate, so an expiry or a wrong clock could only stop the line. See RFC 5280, 4.1.2.5.
VALID_FROM = datetime(2000, 1, 1, tzinfo=UTC)
VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
SIOCGIFADDR = 0x8915  # from linux/sockios.h


def tls_context(folder: StationFolder, web: WebConfig, listening_on: str) -> ssl.SSLContext | None:
    """None for a station that has no certificate, and that only its own machine can reach."""
    if web.certificate and web.key:
        mend = f"{folder.config}: `web.certificate` and `web.key` cannot be used. Give PEM files"
        return _context(folder.file(web.certificate), folder.file(web.key), mend)
    if is_loopback(listening_on):
        return None
    certificate = _own_certificate(folder, [*web.names, web.host])
    fingerprint = certificate.fingerprint(hashes.SHA256()).hex(":").upper()
    log.info("the station's own certificate is %s, with the SHA-256 fingerprint %s", folder.certificate, fingerprint)
    mend = f"{folder.certificate.parent} cannot be used. Delete it, and the station makes a new certificate"
    return _context(folder.certificate, folder.certificate_key, mend)


def _context(certificate: Path, key: Path, mend: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise UserError(f"{mend}: {error}.") from None
    return context


def _own_certificate(folder: StationFolder, configured_names: list[str]) -> x509.Certificate:
    """Clients have been given it, so it is made anew only for a name in station.toml that it lacks."""
    needed = _general_names(configured_names)
    if folder.certificate.exists() and folder.certificate_key.exists():
        with reading(folder.certificate):
            certificate = x509.load_pem_x509_certificate(folder.certificate.read_bytes())
            covered = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        if all(name in covered for name in needed):
            return certificate
    others = _general_names([socket.gethostname(), "localhost", "127.0.0.1", "::1", *_own_addresses()])
    key = ec.generate_private_key(ec.SECP256R1())
    certificate = _self_signed(key, list(dict.fromkeys(needed + others)))
    pem = serialization.Encoding.PEM
    folder.certificate.unlink(missing_ok=True)  # so that a kill never leaves it beside another's key
    with replacing(folder.certificate_key) as temporary:
        temporary.touch(0o600)
        temporary.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    with replacing(folder.certificate) as temporary:
        temporary.write_bytes(certificate.public_bytes(pem))
    return certificate


def _self_signed(key: ec.EllipticCurvePrivateKey, names: list[x509.GeneralName]) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"inline on {socket.gethostname()}"[:64])])
    public_key = key.public_key()
    return (
        x509.CertificateBuilder(subject, subject, public_key, x509.random_serial_number(), VALID_FROM, VALID_UNTIL)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        # Whoever trusts it must not thereby trust what its key might sign.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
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
